import { posix } from "node:path";
import { messageOf, StepFailed } from "../errors.ts";
import type { HostReader } from "../host/types.ts";
import { parseManifests } from "../source/manifests.ts";
import { CONTAINERS, parseContainers } from "./containers.ts";
import { describeEtcd, parseEnvironment } from "./etcd/settings.ts";
import { outputOf, parseSections, SECTION, type Section } from "./sections.ts";
import { componentName, describeStaticPod, parseFlags } from "./static-pod.ts";
import { COMPONENTS, type Component, type Layout } from "./types.ts";

const KUBELET_UNITS = ["kubelet", "atomic-openshift-node", "origin-node"];

const PROBE = `${SECTION}
${CONTAINERS}
section boot; cat /proc/sys/kernel/random/boot_id
named=$(sed -n 's/^staticPodPath: *//p' /var/lib/kubelet/config.yaml /etc/kubernetes/kubelet-config.yaml 2>/dev/null | tr -d '"' | tail -n 1)
folder=\${named:-/etc/kubernetes/manifests}
[ ! -d /etc/origin/node/pods ] || folder=/etc/origin/node/pods
section folder "$folder"
for file in "$folder"/*; do
  [ ! -f "$file" ] || { section manifest "$file"; cat "$file"; }
done
for file in /etc/etcd/etcd.conf /etc/default/etcd /etc/etcd.env; do
  [ ! -f "$file" ] || { section etcd-environment "$file"; grep -v PASSWORD "$file" || [ $? = 1 ]; }
done
[ ! -f /etc/kubernetes/kubelet.env ] || section kubespray
section kubelet-server; grep -hs '^ *server:' /etc/kubernetes/kubelet.conf || true
section units; systemctl show -p Id -p LoadState -p UnitFileState -p MainPID -p ExecMainStartTimestampMonotonic -p ExecStart \\
  etcd.service ${KUBELET_UNITS.map((name) => `${name}.service`).join(" ")} 2>/dev/null || true
section containers; containers`;

const PLACES = {
  kubeadm: { pki_dir: "/etc/kubernetes/pki", admin_kubeconfig: "/etc/kubernetes/admin.conf" },
  kubespray: { pki_dir: "/etc/kubernetes/ssl", admin_kubeconfig: "/etc/kubernetes/admin.conf" },
  openshift3: { pki_dir: "/etc/origin/master", admin_kubeconfig: "/etc/origin/master/admin.kubeconfig" },
};

export async function readLayout(shell: HostReader, signal: AbortSignal): Promise<Layout> {
  return parseLayout(outputOf(await shell.probe({ script: PROBE, signal }), shell, "read the control plane's layout"));
}

function staticPods(manifests: Section[], running: Map<string, string>) {
  const components = new Map<string, Component>();
  const unreadable: string[] = [];
  // A stray copy, such as etcd.yaml.bak, must not stand in for the manifest beside it.
  for (const { name: file, text } of manifests.toSorted((a, b) => b.name.length - a.name.length)) {
    try {
      for (const pod of parseManifests(text, file).filter(({ kind }) => kind === "Pod")) {
        const component = describeStaticPod(pod, file, running);
        components.set(component.name, component);
      }
    } catch (error) {
      unreadable.push(messageOf(error));
    }
  }
  return { components, unreadable };
}

/** A unit that is only installed, as a leftover package's is, makes the host no member. */
function etcdUnit(unit: Record<string, string> | undefined, configuredByKubespray: boolean): Component | undefined {
  if (!unit) return undefined;
  const running = Number(unit.MainPID) > 0;
  if (!running && unit.UnitFileState !== "enabled" && !configuredByKubespray) return undefined;
  return {
    name: "etcd",
    runs_as: "systemd",
    unit: "etcd",
    flags: parseFlags(/argv\[\]=(.*?) ;/.exec(unit.ExecStart ?? "")?.[1]?.split(" ") ?? []),
    running,
    instance: running ? `${unit.MainPID}/${unit.ExecMainStartTimestampMonotonic}` : undefined,
  };
}

export function parseLayout(output: string): Layout {
  const sections = parseSections(output);
  const all = (kind: string) => sections.filter((section) => section.kind === kind);
  const textOf = (kind: string) => all(kind).reduce((text, section) => text + section.text, "");
  const units = textOf("units").split("\n\n").map(parseEnvironment);
  const unit = (name: string) => units.find(({ Id, LoadState }) => Id === `${name}.service` && LoadState === "loaded");

  const { components, unreadable } = staticPods(all("manifest"), parseContainers(textOf("containers")));
  const hasEtcdEnv = all("etcd-environment").some(({ name }) => name === "/etc/etcd.env");
  const etcd = components.get("etcd") ?? etcdUnit(unit("etcd"), hasEtcdEnv);
  if (etcd) components.set("etcd", etcd);
  const api = components.get("kube-apiserver");
  const manifests_dir = all("folder")[0]?.name ?? "";
  const isKubespray = all("kubespray").length > 0 || hasEtcdEnv;
  const family = manifests_dir.startsWith("/etc/origin/") ? "openshift3" : isKubespray ? "kubespray" : "kubeadm";
  // A pod sees an environment file only where its own command loads it, as OpenShift's does.
  const readsEnvironment = etcd?.runs_as === "systemd" || family === "openshift3";
  const clientCa = api?.flags["client-ca-file"];
  return {
    kind: family === "kubeadm" && components.size === 0 && !textOf("kubelet-server").trim() ? "none" : family,
    boot_id: textOf("boot").trim(),
    manifests_dir,
    ...PLACES[family],
    ...(clientCa && { pki_dir: posix.dirname(clientCa) }),
    kubelet_unit: KUBELET_UNITS.find(unit) ?? "kubelet",
    api_port: api?.health_url ? Number(new URL(api.health_url).port || 443) : undefined,
    local_api: /\/\/(localhost|127\.0\.0\.1|\[::1\])[:/]/.test(textOf("kubelet-server")),
    components: Object.fromEntries(components),
    etcd: describeEtcd(etcd, readsEnvironment ? parseEnvironment(textOf("etcd-environment")) : {}, api?.flags),
    unreadable,
  };
}

/** The control plane's own components on this host, in the order in which they start. */
export const ownComponents = (layout: Layout): Component[] =>
  COMPONENTS.flatMap((name) => layout.components[name] ?? []);

/** The names of those that the kubelet runs. */
export const ownPods = (layout: Layout): string[] =>
  ownComponents(layout).flatMap(({ name, pod }) => (pod ? [name] : []));

/** The components with these names, or `all` of the control plane's. A name that the host lacks is an error. */
export function selectComponents(layout: Layout, names: string | string[], host: string): Component[] {
  const cause = layout.unreadable.length > 0 ? `; ${layout.unreadable.join("; ")}` : "";
  if (names === "all") {
    const own = ownComponents(layout);
    const broken = layout.unreadable.some((fault) => COMPONENTS.some((name) => fault.includes(`/${name}.yaml:`)));
    if (own.length > 0 && !broken) return own;
    throw new StepFailed(`${host} has no usable control plane in ${layout.manifests_dir}${cause}`);
  }
  const selected = [names].flat().map((given) => {
    // OpenShift 3 runs the scheduler in the controllers' pod.
    const shared = layout.kind === "openshift3" && given === "kube-scheduler";
    const name = shared ? "kube-controller-manager" : componentName(given);
    const component = Object.values(layout.components).find((each) => each.name === name);
    if (component) return component;
    const present = Object.keys(layout.components).join(", ") || "none";
    throw new StepFailed(`${host} has no static pod ${given} in ${layout.manifests_dir} (it has: ${present})${cause}`);
  });
  return [...new Set(selected)];
}
