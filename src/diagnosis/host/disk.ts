import { onHost } from "../commands.ts";
import type { HostFault, HostState } from "./probe.ts";

const FULL_PERCENT = 98;
/** On a large disk the last two percent are still plenty. */
const PLENTY = { space: 2 * 1024 * 1024, inodes: 100_000 };

export function diskFault(host: HostState): HostFault | undefined {
  for (const topic of ["space", "inodes"] as const) {
    for (const [, [, row = ""]] of host.each(topic)) {
      const [, free, percent, mount] = /(\d+) +(\d+)% +(.+)$/.exec(row) ?? [];
      if (!(Number(percent) >= FULL_PERCENT && Number(free) < PLENTY[topic])) continue;
      return {
        cause: "disk-full",
        what: `the file system at ${mount} is out of ${topic}`,
        evidence: [`df: ${row.replace(/ +/g, " ")}`],
        fix: onHost(host.name, topic === "space" ? "sudo journalctl --vacuum-size=200M" : "sudo crictl rmi --prune"),
      };
    }
  }
  return undefined;
}
