import { spawn } from "node:child_process";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

export const cliPath = join(import.meta.dirname, "../../dist/keelhaul.js");

/** An inventory whose hosts are all this machine. */
export const localHosts = (group, count) =>
  `all: {vars: {ansible_connection: local}}\n${group}:\n  hosts:\n    h[1:${count}]:\n`;

/** A folder with these files, removed when the test ends, and the built CLI to run in it. */
export function workspace(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "keelhaul test é "));
  chmodSync(folder, 0o755);
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const path = (name) => join(folder, name);
  function write(name, text) {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), text);
    chmodSync(path(name), 0o644);
  }
  for (const [name, text] of Object.entries(files)) write(name, text);

  function start(args, env = {}, program = cliPath) {
    const options = { cwd: folder, env: { ...process.env, HERE: folder, KUBECONFIG: path("no-kubeconfig"), ...env } };
    const child = spawn(process.execPath, [program, ...args], options);
    const seen = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"]) child[stream].on("data", (chunk) => (seen[stream] += chunk));
    const ended = new Promise<any>((resolve) =>
      child.on("close", (code, signal) => resolve({ code, signal, ...seen, output: seen.stdout + seen.stderr })),
    );
    return { child, seen, ended };
  }

  const read = (name) => (existsSync(path(name)) ? readFileSync(path(name), "utf8") : "");
  return {
    folder,
    path,
    write,
    read,
    lines: (name) => read(name).split("\n").filter(Boolean),
    /** Of the latest run. */
    journal: () => `.keelhaul/runs/${readdirSync(path(".keelhaul/runs")).sort().at(-1)}/journal.jsonl`,
    start,
    keelhaul: (args, env = {}) => start(args, env).ended,
  };
}
