import { appendFileSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { hostname } from "node:os";
import { Refused } from "../errors.ts";
import { parseRecord } from "./file.ts";

interface Owner {
  machine: string;
  pid: number;
  /** A copied state folder has another, which tells it from a shared one. */
  inode: number;
}

const BEAT_MS = 2000;
const SILENT_MS = 10_000;

function processState(pid: number): "gone" | "stopped" | "running" {
  try {
    process.kill(pid, 0);
    if (process.platform !== "linux") return "running";
    const state = /\) (\w) [^)]*$/.exec(readFileSync(`/proc/${pid}/stat`, "utf8"))?.[1];
    return state === "Z" ? "gone" : state === "T" ? "stopped" : "running";
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM" ? "running" : "gone";
  }
}

/** The process that has a run's journal open. Its heartbeat tells it from a later one with the same pid. */
export function liveOwner(file: string): Owner | undefined {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) return undefined;
  const claims = readFileSync(file, "utf8").split("\n");
  return claims
    .map((line) => parseRecord(line) as Owner | undefined)
    .findLast((owner) => {
      if (owner?.inode !== stats.ino) return false;
      const state = owner.machine === hostname() ? processState(owner.pid) : "running";
      return state === "stopped" || (state === "running" && Date.now() - stats.mtimeMs < SILENT_MS);
    });
}

/** Claims are appended, so of those that found the run free at the same instant, all agree on which came first. */
function rivalFor(file: string): Owner | undefined {
  appendFileSync(file, "", { mode: 0o600 });
  const { size, ino: inode } = statSync(file);
  const owner = liveOwner(file);
  if (owner) return owner;
  const own = JSON.stringify({ machine: hostname(), pid: process.pid, inode });
  appendFileSync(file, `\n${own}`);
  const [, first = own] = readFileSync(file).subarray(size).toString().split("\n");
  return first === own ? undefined : (JSON.parse(first) as Owner);
}

/** Returns the function that lets go. */
export function claim(file: string, run: string): () => void {
  const owner = rivalFor(file);
  if (owner) throw new Refused(`run ${run} is still going, as process ${owner.pid} on ${owner.machine}`);
  const beat = setInterval(() => {
    try {
      utimesSync(file, new Date(), new Date());
    } catch {
      // The folder is gone or read-only; the journal's next flush says so.
    }
  }, BEAT_MS).unref();
  return () => {
    clearInterval(beat);
    rmSync(file, { force: true });
  };
}
