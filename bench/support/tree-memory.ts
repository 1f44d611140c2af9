import { readFileSync } from "node:fs";

function readProc(path: string) {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return ""; // The process has ended.
  }
}

function kilobytesUnder(pid): number {
  const own = Number(/^Pss: +(\d+)/m.exec(readProc(`${pid}/smaps_rollup`))?.[1] ?? 0);
  const children = readProc(`${pid}/task/${pid}/children`).split(" ").filter(Boolean);
  return children.reduce((sum, child) => sum + kilobytesUnder(child), own);
}

/** The peak, in megabytes, of a process and all below it, with shared pages counted once. Looking costs CPU. */
export async function peakOfTree(work: (watch: (pid: number) => void) => Promise<unknown>) {
  let [peak, timer] = [0, undefined];
  await work((pid) => {
    timer = setInterval(() => (peak = Math.max(peak, kilobytesUnder(pid))), 200);
  }).finally(() => clearInterval(timer));
  return peak / 1024;
}
