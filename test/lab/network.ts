import { spawn } from "node:child_process";
import {
  closeSync,
  existsSync,
  openSync,
  readdirSync,
  readFileSync,
  statfsSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { attempt, run } from "../support/processes.ts";
import { hubNamespace } from "./layout.ts";

const NSFS_MAGIC = 0x6e736673;

export const networkExists = () => existsSync(hubNamespace) && statfsSync(hubNamespace).type === NSFS_MAGIC;

function entering(program, args) {
  if (!networkExists()) throw new Error("The lab is not up. Start it with: npm run lab -- up");
  return [`--net=${hubNamespace}`, program, ...args];
}

/** As attempt, run and spawn, on the lab's network. nsenter becomes the program, so signals reach it. */
export const attemptInLab = (program, args = [], options = {}) => attempt("nsenter", entering(program, args), options);
export const runInLab = (program, args = [], options = {}) => run("nsenter", entering(program, args), options);
export const spawnInLab = (program, args = [], options = {}) => spawn("nsenter", entering(program, args), options);

/** Starts a process that outlives this one, with NAME.pid and NAME.log in `dir`. */
export function startDaemon(dir, name, [program, ...args]: string[], env = {}) {
  const log = openSync(join(dir, `${name}.log`), "a");
  const options = { cwd: dir, detached: true, stdio: ["ignore", log, log], env: { PATH: process.env.PATH, ...env } };
  const child = spawnInLab(program, args, options);
  writeFileSync(join(dir, `${name}.pid`), String(child.pid));
  child.unref();
  closeSync(log);
}

export function daemonRuns(dir, name) {
  try {
    const pid = readFileSync(join(dir, `${name}.pid`), "utf8");
    // The working folder tells it from a later process with the same id.
    return statSync(`/proc/${pid}/cwd`).ino === statSync(dir).ino;
  } catch {
    return false;
  }
}

/** The other processes on the hub's network: its servers, and whatever was started there and is still running. */
export function processesInHub() {
  if (!networkExists()) return [];
  const { ino } = statSync(hubNamespace);
  const isInHub = (pid) => {
    try {
      return statSync(`/proc/${pid}/ns/net`).ino === ino;
    } catch {
      return false;
    }
  };
  return readdirSync("/proc")
    .map(Number)
    .filter((pid) => pid > 0 && pid !== process.pid && isInHub(pid));
}

export function killAll(pids) {
  for (const pid of pids) {
    try {
      process.kill(pid, "SIGKILL");
    } catch (error: any) {
      if (error.code !== "ESRCH") throw error;
    }
  }
}
