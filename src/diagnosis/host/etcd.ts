import { command } from "../commands.ts";
import type { HostFault, HostState } from "./probe.ts";
import { logLines, unitFault } from "./services.ts";

const RECOVER = "keelhaul run recover";
const RESTORE = "keelhaul run restore --set backup=FOLDER";

export function etcdFault(host: HostState): HostFault | undefined {
  const unit = host.unit("etcd");
  if (unit?.isEnabled && !unit.isActive) return unitFault(host, "etcd", "etcd-down", "etcd is not running");
  if (!host.has("etcd.yaml")) return undefined;
  const health = host.lines("health etcd").join(" ");
  const evidence = [...(health ? [`health: ${health}`] : []), ...logLines(host, "log etcd")];
  const log = host.lines("log etcd").join("\n");
  if (!host.isRunning("etcd")) {
    const isDamaged = /corrupt|crc mismatch|failed to (find|recover).*(snapshot|backend)|invalid database/.test(log);
    const advice = `Then \`install\` adds it again. If most members are damaged: ${RESTORE}`;
    const replace = command("keelhaul", "run", "remove-node", "--set", `node=${host.name}`);
    return isDamaged
      ? {
          cause: "etcd-down",
          what: "etcd does not start, because its data is damaged",
          evidence: [...evidence, advice],
          fix: replace,
        }
      : { cause: "etcd-down", what: "etcd is not running", evidence, fix: RECOVER };
  }
  if (health.includes("CORRUPT")) {
    const what = "etcd has found that a member's data differs from the others', and refuses requests";
    return { cause: "etcd-corrupt", what, evidence, fix: RESTORE };
  }
  // Without curl there is only the log to go by.
  if (health ? health.includes("NOSPACE") : /database space exceeded|alarm raised.*NOSPACE/.test(log)) {
    return {
      cause: "etcd-no-space",
      what: "etcd has reached its space quota, and refuses writes",
      evidence,
      fix: RECOVER,
    };
  }
  return undefined;
}

/** A running member with no leader: the fault lies with the others, or with the network between them. */
export function quorumFault(host: HostState): HostFault | undefined {
  const health = host.lines("health etcd").join(" ");
  const elections = host.lines("log etcd").filter((line) => /is starting a new election|no leader/.test(line));
  if (!host.isRunning("etcd") || !(health ? /"health": ?"false"/.test(health) : elections.length > 1)) return undefined;
  return {
    cause: "etcd-no-quorum",
    what: "etcd runs but has no leader: most members are down, or cannot be reached",
    evidence: health ? [`health: ${health}`] : logLines(host, "log etcd"),
    fix: RECOVER,
  };
}

export function apiServerFault(host: HostState): HostFault | undefined {
  if (!host.has("kube-apiserver.yaml") || host.isRunning("kube-apiserver")) return undefined;
  return {
    cause: "api-server-down",
    what: "kube-apiserver is not running",
    evidence: logLines(host, "log kube-apiserver"),
    fix: RECOVER,
  };
}
