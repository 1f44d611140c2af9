import type { Host } from "../inventory/types.ts";
import type { KubeObject } from "./object.ts";

function namesOf(node: KubeObject): string[] {
  const { addresses = [] } = (node.status ?? {}) as { addresses?: { address: string }[] };
  return [node.metadata.name, ...addresses.map(({ address }) => address.toLowerCase())];
}

/** The Node with this host's name or address; failing that, with its name before the first dot. */
export function matchNode(host: Host, nodes: KubeObject[]): string | undefined {
  const own = [host.name, host.address].map((name) => name.toLowerCase());
  const short = (name: string) => (/^[\d.]+$/.test(name) ? name : name.split(".")[0]);
  const exact = nodes.filter((node) => namesOf(node).some((name) => own.includes(name)));
  const loose = nodes.filter(({ metadata: { name } }) =>
    own.some((each) => each === short(name) || short(each) === name),
  );
  const [only, other] = exact.length > 0 ? exact : loose;
  return other ? undefined : only?.metadata.name;
}
