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
// A link alone would save nothing, so what it leads to goes in too. A pipe hides tar's exit status, so that is passed round it.
const PACK = `set -f --
SKIP="--exclude=etc/kubernetes/tmp --exclude=kubeadm-backup-etcd-* --exclude=*.db --exclude=*.log --exclude=*.log.gz"
wanted() {
  printf '%s\\n' "$PATHS" | while IFS= read -r path; do
    [ -e "$path" ] || continue
    printf '%s\\n' "$path"
    [ ! -L "$path" ] || readlink -f "$path"
    find -H "$path" -type l -xtype f -exec readlink -f {} + || true
  done
  printf '%s\\n' "$FILES" | while IFS= read -r path; do
    [ ! -f "$path" ] || { printf '%s\\n' "$path"; readlink -f "$path"; }
  done
}
# Sorted, a folder comes before what is in it, which tar then needs no word of.
while IFS= read -r path; do
  for have; do case $path/ in "/$have"/*) continue 2 ;; esac; done
  set -- "$@" "\${path#/}"
done <<END
$(wanted | LC_ALL=C sort -u)
END
exec 3>&1
failed=$({ { tar -C / $SKIP -czf - -- "$@" || echo yes >&4; } | base64 >&3; } 4>&1)
[ -z "$failed" ]`;

/** The keys, manifests and settings of a host's control plane, with any file that a flag names: encryption keys too. */
export async function packHostFiles(shell: HostReader, layout: Layout, signal: AbortSignal): Promise<Buffer> {
  const paths = [...ALWAYS, layout.pki_dir, `${layout.pki_dir}/etcd`, layout.manifests_dir];
  const named = Object.values(layout.components)
    .flatMap(({ flags }) => Object.entries(flags))
    .flatMap(([flag, value]) => (value.startsWith("/") && !OUTPUT_FLAG.test(flag) ? [value] : []));
  const env = { PATHS: paths.join("\n"), FILES: named.join("\n") };
  const result = await shell.probe({ script: PACK, env, signal });
  if (result.truncated) {
    throw new StepFailed(`the control plane's files on ${shell.host.name} are too large: look in /etc/kubernetes`);
  }
  const archive = Buffer.from(outputOf(result, shell, "pack the control plane's files"), "base64");
  // It throws unless the archive matches its own checksum.
  gunzipSync(archive);
  return archive;
}
