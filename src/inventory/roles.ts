import type { Host } from "./types.ts";

/** Our own name, then kubespray's, openshift-ansible's, RKE2's, k3s's and common ones. The first with hosts counts. */
const CONTROL_PLANE = [
  ["control_plane", "kube_control_plane", "kube-master", "kube_master", "masters", "rke2_servers", "k3s_server"],
  ["control-plane", "controlplane", "control_planes", "master"],
].flat();
const WORKERS = [
  ["workers", "kube_node", "kube-node", "nodes", "rke2_agents", "k3s_agent"],
  ["worker", "node", "compute"],
].flat();

/** Sets the groups that workflows rely on, whatever the inventory calls them. */
export function deriveRoles(groups: Map<string, Host[]>): void {
  const firstOf = (names: string[]) => names.map((name) => groups.get(name)).find((hosts) => hosts?.length) ?? [];
  // "server" and "agent" could mean anything outside a k3s inventory.
  const isK3s = groups.has("k3s_cluster");
  const controlPlane = new Set(firstOf(isK3s ? [...CONTROL_PLANE, "server"] : CONTROL_PLANE));
  const workers = firstOf(isK3s ? [...WORKERS, "agent"] : WORKERS).filter((host) => !controlPlane.has(host));
  groups.set("control_plane", [...controlPlane]);
  groups.set("workers", workers);
  groups.set("etcd", groups.get("etcd") ?? []);
}
