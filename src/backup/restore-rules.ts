import { type EtcdStatus, memberWithPeerUrl } from "../control-plane/etcd/status.ts";
import type { BackupIndex, MemberSetup } from "./format.ts";
import type { Survey } from "./survey.ts";

const UPSTREAM_BUMP = 1_000_000_000;
const WRITES_MEANWHILE = 1_000_000;
const REVISIONS_A_MILLISECOND = 10;

/**
 * How far to move the revision, so that it is above any that a client has seen. A dead etcd cannot be asked, and an
 * earlier restore may have moved it far beyond the backup's, so the clock is the floor: it outruns any cluster.
 */
export function revisionBump(saved: number, live: number, now: number): number {
  return Math.max(UPSTREAM_BUMP, live + WRITES_MEANWHILE - saved, now * REVISIONS_A_MILLISECOND - saved);
}

export const differs = (theirs: string[], ours: string[]) =>
  theirs.length > 0 && ours.length > 0 && !theirs.some((hash) => ours.includes(hash));

function minorOf(version = ""): number {
  const [, major, minor] = /^(\d+)\.(\d+)/.exec(version) ?? [];
  return Number(major) * 1000 + Number(minor);
}

/** Why this backup must not go on this host. A version that is not known is no objection. */
export function objections({ host, layout, identity, member }: Survey, backup: BackupIndex): string[] {
  if (differs(identity.cluster, backup.identity.cluster) || differs(identity.etcd, backup.identity.etcd)) {
    return [`${host.name} belongs to another cluster than the backup: its certificate authority differs`];
  }
  const { etcd, "kube-apiserver": api } = layout.components;
  const ahead = minorOf(api?.version) - minorOf(backup.kubernetes_version);
  const versions = `${host.name} runs Kubernetes ${api?.version}, and the backup is of ${backup.kubernetes_version}`;
  return [
    (ahead < 0 || ahead > 1) && `${versions}; it must be the same minor version, or the next`,
    minorOf(etcd?.version) < minorOf(backup.etcd.version) &&
      `${host.name} runs etcd ${etcd?.version}, which cannot read data of ${backup.etcd.version}`,
    member?.data_dir === "" && `the settings of etcd on ${host.name} name no data folder on the host`,
    etcd?.flags["wal-dir"] !== undefined && `etcd on ${host.name} has a separate --wal-dir, which is not supported`,
    etcd?.flags["force-new-cluster"] === "true" && `etcd on ${host.name} would split off: remove --force-new-cluster`,
  ].filter((text) => text !== false);
}

/** A member that is left running would go on serving the old data. */
export function strangers(status: EtcdStatus | undefined, members: MemberSetup[]): string[] {
  if (!status) return [];
  const ours = new Set(members.map(({ peer_urls }) => memberWithPeerUrl(status, peer_urls)));
  return status.members
    .filter((member) => member.reachable && !ours.has(member))
    .map(({ name }) => `the etcd member ${name} is running on no host of the inventory: add its host, or stop it`);
}
