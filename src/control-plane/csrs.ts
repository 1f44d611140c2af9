import type { ReadContext } from "../action.ts";
import { messageOf } from "../errors.ts";
import { Api } from "../kube/api.ts";
import { hasStatus } from "../kube/errors.ts";
import type { KubeObject } from "../kube/object.ts";
import { kindOfRequest } from "../readiness/certificate-requests.ts";
import { conditionIs, conditionsOf, specOf } from "../readiness/fields.ts";
import { judgeFreshness, ObjectSet } from "../readiness/index.ts";
import { CERTIFICATE_REQUESTS, NODE_LEASES, NODES } from "../readiness/kinds.ts";
import { silenceOf } from "../readiness/leases.ts";
import { addressesOf as reportedBy } from "../readiness/nodes.ts";
import { judgeRequest, type KnownNode, nodeRequested, normalAddress, parseRequest } from "./csr-policy.ts";

export interface Approvable {
  csr: KubeObject;
  node: string;
  kind: "client" | "serving";
}

export interface CsrRound {
  approvable: Approvable[];
  left: { name: string; reason: string }[];
  /** The known nodes whose kubelets are not signed in. */
  absent: string[];
}

const addressesOf = (node: KubeObject) => reportedBy(node).map(normalAddress);

/** The nodes with these names, or else every Node that the cluster has. */
async function knownNodes(context: ReadContext, names: string[] | undefined): Promise<Map<string, KnownNode>> {
  const api = new Api(context);
  const [nodes, leases] = await Promise.all([api.list(NODES), api.listIfServed(NODE_LEASES)]);
  const around = new ObjectSet([], context.kube.now());
  around.replace(NODE_LEASES, leases);
  const leased = new Set(leases.map(({ metadata }) => metadata.name));
  const isSignedIn = (node: KubeObject) => {
    if (conditionIs(node, "Ready", "True")) return !judgeFreshness(node, around);
    // A Node that is not Ready may still have its kubelet: the lease tells.
    return leased.has(node.metadata.name) && !silenceOf(node.metadata.name, around);
  };
  const byName = new Map(nodes.map((node) => [node.metadata.name, node]));
  // A kubelet reports its own addresses, so one that two nodes claim proves nothing.
  const claims = new Map<string, number>();
  for (const address of nodes.flatMap((node) => [...new Set(addressesOf(node))])) {
    claims.set(address, (claims.get(address) ?? 0) + 1);
  }
  const describe = (name: string): [string, KnownNode] => {
    const node = byName.get(name);
    const addresses = node ? addressesOf(node).filter((address) => claims.get(address) === 1) : [];
    return [name, { addresses: [name, ...addresses], alive: node !== undefined && isSignedIn(node) }];
  };
  return new Map((names ?? [...byName.keys()]).map(describe));
}

/** The inventory's nodes; undefined if it has none. A host that cannot be named is no known node. */
async function inventoryNodes(context: ReadContext): Promise<string[] | undefined> {
  const hosts = ["control_plane", "workers"].flatMap((group) => context.inventory.groups.get(group) ?? []);
  if (hosts.length === 0) return undefined;
  const named = await Promise.allSettled(hosts.map((host) => context.nodeOf(host)));
  context.signal.throwIfAborted();
  return named.flatMap((name) => (name.status === "fulfilled" ? name.value : []));
}

/** Sorts the kubelets' pending requests into those that may be approved and those left to a person. */
export async function reviewRequests(context: ReadContext, nodes?: string[]): Promise<CsrRound> {
  const all = await new Api(context).list(CERTIFICATE_REQUESTS);
  const waiting = all.filter((csr) => conditionsOf(csr).length === 0 && kindOfRequest(csr));
  const known = await knownNodes(context, nodes?.length ? nodes : await inventoryNodes(context));
  const absent = [...known].filter(([, { alive }]) => !alive).map(([name]) => name);
  const round: CsrRound = { approvable: [], left: [], absent };
  for (const csr of waiting) {
    const verdict = await parseRequest(specOf<{ request: string }>(csr).request ?? "").then(
      (requested) => judgeRequest(csr, requested, known.get(nodeRequested(requested) ?? "")),
      (error: unknown) => ({ refusal: `it cannot be read: ${messageOf(error)}` }),
    );
    if ("refusal" in verdict) round.left.push({ name: csr.metadata.name, reason: verdict.refusal });
    else round.approvable.push({ csr, ...verdict });
  }
  return round;
}

/** False if the request changed or went since it was judged. */
export async function approve(context: ReadContext, { csr, node }: Approvable): Promise<boolean> {
  const condition = { type: "Approved", status: "True", reason: "KeelhaulApprove", message: `${node} is a known node` };
  try {
    await new Api(context).replace({ ...csr, status: { conditions: [condition] } }, { subresource: "approval" });
    return true;
  } catch (error) {
    if (hasStatus(error, 404, 409)) return false;
    throw error;
  }
}
