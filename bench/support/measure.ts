import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { projectRoot } from "../../test/support/tools.ts";

export const KEELHAUL = [process.execPath, join(projectRoot, "dist/keelhaul.js")];

export const secondsSince = (start: number) => (performance.now() - start) / 1000;

export async function timed(work: () => Promise<unknown>) {
  const start = performance.now();
  await work();
  return { seconds: secondsSince(start) };
}

/**
 * Runs a command under GNU time, and throws unless it exits with `code`.
 * `read` takes its standard output, and what that gives is `output`; `watch` is told the process id.
 */
export async function measure(command: string[], { code = 0, read = text, watch, ...options }: any = {}) {
  const start = performance.now();
  const child = spawn("time", ["--quiet", "--format=\\n%U %S %M", ...command], {
    stdio: ["ignore", "pipe", "pipe"],
    ...options,
  });
  watch?.(child.pid);
  const exited = once(child, "exit").then(([exit]) => ({ exit, ended: performance.now() }));
  const [{ exit, ended }, output, errors] = await Promise.all([exited, read(child.stdout), text(child.stderr)]);
  assert.equal(
    exit,
    code,
    `${command.join(" ")} exited ${exit}:\n${String(output).slice(-3000)}${errors.slice(-3000)}`,
  );
  const [user, system, kilobytes] = errors.trim().split("\n").at(-1).split(" ").map(Number);
  const sample = { seconds: (ended - start) / 1000, cpuSeconds: user + system, megabytes: kilobytes / 1024 };
  return { sample, output, ended };
}

/** The sample of a command whose output must match. */
export async function measureSaying(pattern: RegExp, command: string[], options = {}) {
  const { sample, output } = await measure(command, options);
  assert.match(output, pattern);
  return sample;
}
