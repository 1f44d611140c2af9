import { execFile, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

/** Runs a program to its end, whatever its exit code. */
export function attempt(program, args = [], { input = "", ...options }: any = {}) {
  return new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
    const child = execFile(program, args, { maxBuffer: 2 ** 28, ...options }, (error: any, stdout, stderr) => {
      const code = error ? (typeof error.code === "number" ? error.code : 255) : 0;
      resolve({ code, stdout: String(stdout), stderr: String(stderr) || (error?.syscall ? error.message : "") });
    });
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** Runs a program and gives its standard output; a failure throws. */
export async function run(program, args = [], options = {}) {
  const { code, stdout, stderr } = await attempt(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(" ")} exited ${code}:\n${(stderr || stdout).slice(-4000)}`);
  return stdout;
}

/** Runs a shell script that stops at its first failure. Values reach it as environment variables. */
export const sh = (script, env = {}) => run("sh", ["-ec", script], { env: { ...process.env, ...env } });

/** Polls until `condition` gives something true, and gives that. */
export async function until(what, condition, timeout = 60_000, interval = 50) {
  for (const deadline = Date.now() + timeout; Date.now() < deadline; await sleep(interval)) {
    const result = await condition();
    if (result) return result;
  }
  throw new Error(`Timed out waiting for ${what}`);
}

/** Starts a server that the kernel kills when this process dies. */
export function startServer(program, args) {
  const child = spawn("setpriv", ["--pdeathsig", "KILL", program, ...args], { stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  let log = "";
  child.stderr.on("data", (chunk) => (log = (log + chunk).slice(-20_000)));
  return {
    pid: child.pid,
    log: () => log,
    ready: (condition) =>
      until(program, () => {
        if (child.exitCode !== null) throw new Error(`${program} exited ${child.exitCode}:\n${log.slice(-3000)}`);
        return condition();
      }),
    async stop(signal: NodeJS.Signals = "SIGKILL") {
      child.kill(signal);
      await exited;
    },
  };
}

const portsGiven = new Set();

/** A free port below the range of outgoing connections, so that none takes it while its server is down. */
export async function freePort(address = "127.0.0.1") {
  const port = randomInt(12_000, 32_000);
  if (portsGiven.has(port)) return freePort(address);
  portsGiven.add(port);
  const server = createServer().listen(port, address);
  try {
    await once(server, "listening");
  } catch (error: any) {
    if (error.code === "EADDRINUSE") return freePort(address);
    throw error;
  }
  await once(server.close(), "close");
  return port;
}
