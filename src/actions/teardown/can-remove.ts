import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { differs } from "../../backup/restore-rules.ts";
import { stateHosts, surveyHost, whySilent } from "../../backup/survey.ts";
import { Etcd } from "../../control-plane/etcd/cluster.ts";
import { memberOfHost } from "../../control-plane/etcd/guard.ts";
import { membersKnownAs, whyNotRemove } from "../../control-plane/etcd/status.ts";
import { faultsOfOtherApis } from "../../control-plane/other-api-servers.ts";
import { Refused, StepFailed } from "../../errors.ts";
import type { Host } from "../../inventory/types.ts";
import { Api } from "../../kube/api.ts";
import { keyHashes } from "../../kube/authority.ts";
import { matchNode } from "../../kube/match-node.ts";
import type { KubeObject } from "../../kube/object.ts";
import { pending, poll } from "../../poll.ts";
import { conditionOf, specOf } from "../../readiness/fields.ts";
import { NODE_LEASES, NODES } from "../../readiness/kinds.ts";
import type { LeaseSpec } from "../../readiness/leases.ts";
import { addressesOf, isControlPlane } from "../../readiness/nodes.ts";
import { suggest } from "../../source/suggest.ts";

/** Two missed heartbeats. */
const SILENT_FOR = 20_000;

/** The host and its Node, either of which may be missing. */
async function identify(name: string, nodes: KubeObject[], context: ReadContext) {
  const { inventory } = context;
  const hosts = [...stateHosts(inventory), ...(inventory.groups.get("workers") ?? [])];
  const byNode = (each: Host) => (each.vars.node_name ?? matchNode(each, nodes)) === name;
  const host = hosts.find((each) => each.name === name) ?? hosts.find(byNode);
  const silence = host ? await whySilent(context.shellOn(host), context.signal) : "it is not in the inventory";
  const nodeName = host
    ? silence
      ? (host.vars.node_name ?? matchNode(host, nodes))
      : await context.nodeOf(host)
    : name;
  const node = nodes.find(({ metadata }) => metadata.name === nodeName);
  if (host ?? node) return { host, node, silence };
  const hint = suggest(name, [...hosts.map((each) => each.name), ...nodes.map(({ metadata }) => metadata.name)]);
  throw new StepFailed(`${name} is no node of the inventory or the cluster${hint ? ` (${hint})` : ""}`);
}

/**
 * Deleting the Node of a kubelet that is only out of our reach would start its pods a second time elsewhere.
 * A lease carries its node's own time, which may be wrong, so its age counts only once the Node is marked silent too.
 */
async function requireDead(node: KubeObject, silence: string, context: ReadContext): Promise<void> {
  const { name } = node.metadata;
  const isMarked = conditionOf(node, "Ready")?.status === "Unknown";
  let first: { renewed: string; seen: number } | undefined;
  async function check() {
    const lease = await new Api(context).get({ ...NODE_LEASES, name });
    const renewed = lease && specOf<LeaseSpec>(lease).renewTime;
    if (!renewed) return undefined;
    first ??= { renewed, seen: Date.now() };
    if (renewed !== first.renewed) {
      throw new Refused(`${name} is running, but cannot be stopped from here: ${silence}. Mend that, or power it off.`);
    }
    const age = isMarked ? (context.kube.now() ?? Date.now()) - Date.parse(renewed) : 0;
    const isSilent = Math.max(age, Date.now() - first.seen) > SILENT_FOR;
    return isSilent || context.planning ? undefined : pending("it may yet send a heartbeat");
  }
  const progress = (reason: string) => context.progress(reason);
  await poll(check, { what: `${name} to prove dead`, signal: context.signal, interval: 1000, progress });
}

async function requireAnotherApi(name: string, host: Host | undefined, context: ReadContext): Promise<void> {
  if (await faultsOfOtherApis(context, host)) {
    throw new Refused(`${name} is the last control plane that works. To destroy the cluster, use \`reset\`.`);
  }
}

async function requireOtherEndpoint(name: string, own: string[], context: ReadContext): Promise<void> {
  const info = await new Api(context).get({ kind: "ConfigMap", namespace: "kube-public", name: "cluster-info" });
  const { kubeconfig = "" } = (info?.data ?? {}) as { kubeconfig?: string };
  const [, address = ""] = /server: *https:\/\/\[?(.*?)\]?(?::\d+)?\/?$/m.exec(kubeconfig) ?? [];
  if (own.includes(address)) {
    throw new Refused(`the cluster's API endpoint is ${address}, which is ${name}. Move the endpoint first.`);
  }
}

async function requireOurs(host: Host, context: ReadContext): Promise<void> {
  const root = await new Api(context).get({ kind: "ConfigMap", namespace: "kube-system", name: "kube-root-ca.crt" });
  const { "ca.crt": pem = "" } = (root?.data ?? {}) as Record<string, string>;
  if (differs((await surveyHost(context, host)).identity.cluster, keyHashes(pem, "the cluster"))) {
    throw new Refused(`${host.name} belongs to another cluster: its certificate authority differs`);
  }
}

export const canRemove = defineAction<{ can_remove: string }>({
  name: "can_remove",
  input: z.strictObject({ can_remove: z.string().min(1).describe("A host of the inventory, or a Node") }),
  needs: () => ["cluster"],
  describe: ({ can_remove: name }) => ({ summary: `check that the cluster can do without ${name}` }),

  async inspect({ can_remove: name }, context) {
    const { inventory } = context;
    const { host, node, silence } = await identify(name, await new Api(context).list(NODES), context);
    if (host && !silence) await requireOurs(host, context);
    const names = [name, ...(host ? [host.name, host.address] : []), ...(node ? addressesOf(node) : [])];
    const servesApi =
      (node && isControlPlane(node)) || inventory.groups.get("control_plane")?.some((each) => each === host);
    if (servesApi) await requireAnotherApi(name, host, context);

    let peerUrl = "";
    if (servesApi || stateHosts(inventory).some((each) => each === host)) {
      const find = host && !silence ? await memberOfHost(context, host.name) : undefined;
      const status = await new Etcd(context).status();
      const [member, other] = find ? [find(status)] : membersKnownAs(status, names);
      if (other) throw new Refused(`both ${member?.name} and ${other.name} could be the etcd member of ${name}`);
      const reason = member && whyNotRemove(status, member);
      if (reason) throw new Refused(reason);
      peerUrl = member?.peer_urls[0] ?? "";
    }
    if (servesApi && node) await requireOtherEndpoint(name, names, context);
    if (node && silence) await requireDead(node, silence, context);

    const outputs = { host: host?.name ?? "", node: node?.metadata.name ?? "", answers: !silence, peer_url: peerUrl };
    return { state: "right", note: silence && `it is taken for dead: ${silence}`, result: { outputs } };
  },
});
