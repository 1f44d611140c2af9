import { outputOf, parseSections, SECTION } from "../control-plane/sections.ts";
import type { Layout } from "../control-plane/types.ts";
import type { HostReader } from "../host/types.ts";
import { type Fields, fieldAt, formatFields, overlay } from "./settings.ts";
import { compareTags, FULL_PATH } from "./target.ts";

export const MANIFESTS_DIR = "/etc/kubernetes/manifests";

/** Manifests by component. */
export type Manifests = Map<string, string>;

/** What is one control-plane host's own, and so is in no cluster-wide setting. */
export interface NodeIdentity {
  node: string;
  layout: Layout;
  criSocket?: string;
}

export const tagOf = (image = ""): string => /:([^/:@]+)$/.exec(image)?.[1] ?? "";

/** A member's first peers count only on an empty data folder, but changing them would restart it. */
function ownEtcd({ components }: Layout, cluster: Fields): Fields {
  if (!fieldAt(cluster, "etcd.local")) {
    const { "etcd-certfile": certFile, "etcd-keyfile": keyFile } = components["kube-apiserver"]?.flags ?? {};
    return { external: { certFile, keyFile } };
  }
  const flags = components.etcd?.flags ?? {};
  const kept = ["initial-cluster", "initial-cluster-state", "initial-cluster-token"].filter((name) => name in flags);
  return { local: { extraArgs: kept.map((name) => ({ name, value: flags[name] })) } };
}

/** kubeadm's `--config` for one host. The InitConfiguration is last, so that a script can add `patches`. */
export function nodeConfig(cluster: Fields, version: string, { node, layout, criSocket }: NodeIdentity): string {
  const own = overlay(cluster, { kubernetesVersion: `v${version}`, etcd: ownEtcd(layout, cluster) });
  const init = {
    apiVersion: cluster.apiVersion,
    kind: "InitConfiguration",
    localAPIEndpoint: {
      advertiseAddress: layout.components["kube-apiserver"]?.flags["advertise-address"],
      bindPort: layout.api_port,
    },
    nodeRegistration: { name: node, criSocket, imagePullSerial: false },
  };
  return `${formatFields(own)}---\n${formatFields(init)}`;
}

// The folder is hidden under a tmpfs that only this command sees, so the host is left as it was.
const IN_PRIVATE = `${SECTION}
mount -t tmpfs -o mode=0700 none ${MANIFESTS_DIR}
cd ${MANIFESTS_DIR}
cat >config
mkdir patches
[ ! -d "$PATCHES" ] || cp -RL "$PATCHES/." patches
index=0
for name in $GIVEN; do printenv "PATCH_$((index += 1))" >"patches/$name"; done
echo "patches: {directory: $PWD/patches}" >>config
"$KUBEADM" init phase control-plane all --config config >/dev/null
[ -z "$LOCAL_ETCD" ] || "$KUBEADM" init phase etcd local --config config >/dev/null
for file in *.yaml; do section manifest "\${file%.yaml}"; cat "$file"; done`;

// kubeadm copies proxy variables into the manifests, so it gets those that they have and no others.
const RENDER = `${FULL_PATH}
unset $(env | sed -n 's/^\\([A-Za-z_]*_\\(proxy\\|PROXY\\)\\)=.*/\\1/p') NOTHING
for name in $PROXIES; do export "$name=$(printenv "KEPT_\${name}_")"; done
unshare --mount --propagation private sh -ec "$IN_PRIVATE"`;

export interface Rendering {
  kubeadm: string;
  config: string;
  /** A folder on the host, and files to lay over it. */
  patchesDir: string;
  patches: Record<string, string>;
  proxies: Record<string, string>;
  localEtcd: boolean;
}

/** Has kubeadm itself write the manifests. It only reads, so a plan may call it. */
export async function render(shell: HostReader, rendering: Rendering, signal: AbortSignal): Promise<Manifests> {
  const { kubeadm, config, patchesDir, patches, proxies, localEtcd } = rendering;
  const env = {
    IN_PRIVATE,
    KUBEADM: kubeadm,
    PATCHES: patchesDir,
    LOCAL_ETCD: localEtcd ? "yes" : "",
    GIVEN: Object.keys(patches).join(" "),
    ...Object.fromEntries(Object.values(patches).map((text, index) => [`PATCH_${index + 1}`, text])),
    PROXIES: Object.keys(proxies).join(" "),
    ...Object.fromEntries(Object.entries(proxies).map(([name, value]) => [`KEPT_${name}_`, value])),
  };
  const result = await shell.probe({ script: RENDER, env, stdin: config, signal });
  const output = outputOf(result, shell, "render the manifests with kubeadm");
  return new Map(parseSections(output).map(({ name, text }) => [name, text.replace(/\n+$/, "\n")]));
}

/** Like kubeadm, never moves etcd back. */
export function withEtcdTag(manifest: string, image: string, wanted: string, running: string): string {
  const chosen = wanted || tagOf(image);
  const tag = compareTags(chosen, running) < 0 ? running : chosen;
  return tagOf(image) ? manifest.replace(image, image.replace(/[^:]+$/, tag)) : manifest;
}
