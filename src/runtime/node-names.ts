import { messageOf, StepFailed } from "../errors.ts";
import type { HostPool } from "../host/types.ts";
import { type Host, hostVar } from "../inventory/index.ts";
import { matchNode } from "../kube/match-node.ts";
import type { Kube } from "../kube/types.ts";

/** Each host's one Node name: as the inventory says, as its kubelet says, or for a host that is down, as the API does. */
export function nodeNames(hosts: HostPool, kube: Kube): (host: Host, signal: AbortSignal) => Promise<string> {
  const known = new Map<string, string>();

  async function find(host: Host, signal: AbortSignal): Promise<string> {
    const given = hostVar(host, "node_name");
    if (typeof given === "string") return given;
    try {
      return (await hosts.reader(host).facts(signal)).node;
    } catch (error) {
      if (!(error instanceof StepFailed) || error.detail.reason !== "unreachable") throw error;
      const name = matchNode(host, await kube.list({ kind: "Node" }, signal).catch(() => []));
      if (name) return name;
      const message = `${messageOf(error)}; and no one Node has the name or address of ${host.name}, so set its node_name`;
      throw new StepFailed(message, error.detail);
    }
  }

  return async (host, signal) => {
    const name = known.get(host.name) ?? (await find(host, signal));
    known.set(host.name, name);
    return name;
  };
}
