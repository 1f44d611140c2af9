import type { HostReader } from "../host/types.ts";
import type { Host, Inventory } from "../inventory/types.ts";
import { matchNode } from "../kube/match-node.ts";
import type { KubeObject } from "../kube/object.ts";

/** The hosts that a diagnosis may look at. */
export interface HostAccess {
  /** Probed when the API is down. */
  shells?: HostReader[];
  /** Probed when its Node is not Ready. */
  shellOfNode?(this: void, node: KubeObject): HostReader | undefined;
}

export function hostAccess(inventory: Inventory, shellOn: (host: Host) => HostReader): HostAccess {
  return {
    shells: (inventory.groups.get("control_plane") ?? []).map(shellOn),
    shellOfNode(node) {
      const { name } = node.metadata;
      const fitting = [...inventory.hosts.values()].filter(
        (host) => (host.vars.node_name ?? matchNode(host, [node])) === name,
      );
      const host =
        fitting.length === 1 ? fitting[0] : fitting.find((each) => (each.vars.node_name ?? each.name) === name);
      return host && shellOn(host);
    },
  };
}
