import type { HostReader } from "../host/types.ts";
import type { Host, Inventory } from "../inventory/types.ts";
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
    shellOfNode({ metadata, status }) {
      const { addresses = [] } = (status ?? {}) as { addresses?: { address: string }[] };
      const names = new Set<unknown>([metadata.name, ...addresses.map(({ address }) => address)]);
      const isNode = ({ name, address, vars }: Host) => [name, address, vars.node_name].some((key) => names.has(key));
      const host = [...inventory.hosts.values()].find(isNode);
      return host && shellOn(host);
    },
  };
}
