import { gunzipSync } from "node:zlib";
import { outputOf } from "../control-plane/sections.ts";
import type { Layout } from "../control-plane/types.ts";
import { StepFailed } from "../errors.ts";
import type { HostReader } from "../host/types.ts";

const ALWAYS = [
  "/etc/kubernetes",
  "/etc/cni/net.d",
  "/etc/keelhaul",
  "/etc/default/kubelet",
  "/etc/sysconfig/kubelet",
  "/var/lib/kubelet/config.yaml",
  "/var/lib/kubelet/instance-config.yaml",
  "/var/lib/kubelet/kubeadm-flags.env",
  "/var/lib/kubelet/pki",
  "/etc/etcd",
  "/etc/etcd.env",
  "/etc/ssl/etcd",
  "/etc/systemd/system/etcd.service",
  "/etc/origin/master",
  "/etc/origin/node",
];

/** Flags that name what a component writes, not what it needs. */
const OUTPUT_FLAG = /(^|-)log-(path|file|dir)$/;

// kubeadm keeps copies of etcd's data in tmp, and people keep snapshots and audit logs beside the keys.
// A pipe hides tar's exit status, so it is passed round it.
const PACK = `set -f --
SKIP="--exclude=etc/kubernetes/tmp --exclude=*.db --exclude=*.log --exclude=*.log.gz"
while IFS= read -r path; do [ ! -e "$path" ] || set -- "$@" "\${path#/}"; done <<END
$PATHS
END
while IFS= read -r path; do [ ! -f "$path" ] || set -- "$@" "\${path#/}"; done <<END
$FILES
END
exec 3>&1
failed=$({ { tar -C / $SKIP -czf - -- "$@" || echo yes >&4; } | base64 >&3; } 4>&1)
[ -z "$failed" ]`;

/** The keys, manifests and settings of a host's control plane, with any file that a flag names: encryption keys too. */
export async function packHostFiles(shell: HostReader, layout: Layout, signal: AbortSignal): Promise<Buffer> {
  const outside = (paths: string[], of: string[]) =>
    [...new Set(paths)].filter((path) => !of.some((folder) => `${path}/`.startsWith(`${folder}/`)));
  const paths = [...ALWAYS, ...outside([layout.pki_dir, layout.manifests_dir], ALWAYS)];
  const named = Object.values(layout.components)
    .flatMap(({ flags }) => Object.entries(flags))
    .flatMap(([flag, value]) => (value.startsWith("/") && !OUTPUT_FLAG.test(flag) ? [value] : []));
  const env = { PATHS: paths.join("\n"), FILES: outside(named, paths).join("\n") };
  const result = await shell.probe({ script: PACK, env, signal });
  if (result.truncated) {
    throw new StepFailed(`the control plane's files on ${shell.host.name} are too large: look in /etc/kubernetes`);
  }
  const archive = Buffer.from(outputOf(result, shell, "pack the control plane's files"), "base64");
  // It throws unless the archive matches its own checksum.
  gunzipSync(archive);
  return archive;
}
