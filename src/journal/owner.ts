import { readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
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
  const owner = stats && (parseRecord(readFileSync(file, "utf8")) as Owner | undefined);
  if (!stats || owner?.inode !== stats.ino) return undefined;
  const state = owner.machine === hostname() ? processState(owner.pid) : "running";
  return state === "stopped" || (state === "running" && Date.now() - stats.mtimeMs < SILENT_MS) ? owner : undefined;
}

/** Returns the function that lets go. */
export function claim(file: string, run: string): () => void {
  const owner = liveOwner(file);
  if (owner) throw new Refused(`run ${run} is still going, as process ${owner.pid} on ${owner.machine}`);
  writeFileSync(file, "", { mode: 0o600 });
  writeFileSync(file, JSON.stringify({ machine: hostname(), pid: process.pid, inode: statSync(file).ino }));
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
