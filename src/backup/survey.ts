import { posix } from "node:path";
import type { ReadContext } from "../action.ts";
import { readLayout } from "../control-plane/layout.ts";
import type { Layout } from "../control-plane/types.ts";
import type { HostReader } from "../host/types.ts";
import type { Host, Inventory } from "../inventory/types.ts";
import { keyHashes } from "../kube/authority.ts";
import { isUnreachable } from "../poll.ts";
import { specOf } from "../readiness/fields.ts";
import { parseManifests } from "../source/manifests.ts";
import type { BackupIndex, MemberSetup } from "./format.ts";

/** The hosts that hold a cluster's state. */
export const stateHosts = ({ groups }: Inventory): Host[] => [
  ...new Set(["control_plane", "etcd"].flatMap((group) => groups.get(group) ?? [])),
];

/** Why a host does not answer; undefined if it does. */
export async function whySilent(shell: HostReader, signal: AbortSignal): Promise<string | undefined> {
  try {
    await shell.probe({ script: "true", bare: true, signal });
    return undefined;
  } catch (error) {
    if (isUnreachable(error)) return error.message;
    throw error;
  }
}

interface PodSpec {
  containers: { volumeMounts?: { name: string; mountPath: string }[] }[];
  volumes: { name: string; hostPath?: { path: string } }[];
}

/** Where a path in a pod is on its host. After a restore by hand, etcd's data is often not where its flag says. */
export function pathOnHost(manifest: string, file: string, path: string): string | undefined {
  const [pod] = parseManifests(manifest, file);
  const { containers = [], volumes = [] } = pod ? specOf<PodSpec>(pod) : {};
  const [mount] = containers
    .flatMap(({ volumeMounts = [] }) => volumeMounts)
    .filter(({ mountPath }) => !posix.relative(mountPath, path).startsWith(".."))
    .sort((a, b) => b.mountPath.length - a.mountPath.length);
  const source = volumes.find(({ name }) => name === mount?.name)?.hostPath?.path;
  return mount && source && posix.join(source, posix.relative(mount.mountPath, path));
}

/** Its `data_dir` is empty if the host's settings do not tell. */
export async function memberSetup(shell: HostReader, layout: Layout, signal: AbortSignal) {
  const { etcd } = layout.components;
  if (!etcd) return undefined;
  const { name = "", peer_urls, data_dir: named = "" } = layout.etcd;
  const manifest = etcd.manifest && (await shell.read(etcd.manifest, signal))?.toString();
  const path = manifest && etcd.manifest && named ? pathOnHost(manifest, etcd.manifest, named) : named;
  const data_dir = path?.startsWith("/") ? posix.resolve(path) : "";
  return { name, peer_urls, data_dir, image: etcd.image ?? "" } satisfies MemberSetup;
}

/** The key hashes of the certificate authorities in a host's file. None if it is not there. */
export async function authoritiesIn(shell: HostReader, path: string | undefined, signal: AbortSignal) {
  const pem = path && (await shell.read(path, signal));
  return pem ? keyHashes(pem.toString(), `${path} on ${shell.host.name}`) : [];
}

export interface Survey {
  host: Host;
  layout: Layout;
  member?: MemberSetup;
  identity: BackupIndex["identity"];
}

export async function surveyHost(context: ReadContext, host: Host): Promise<Survey> {
  const { signal } = context;
  const shell = context.shellOn(host);
  const layout = await readLayout(shell, signal);
  const [member, cluster, etcd] = await Promise.all([
    memberSetup(shell, layout, signal),
    authoritiesIn(shell, `${layout.pki_dir}/ca.crt`, signal),
    authoritiesIn(shell, layout.etcd.ca, signal),
  ]);
  return { host, layout, member, identity: { cluster, etcd } };
}
