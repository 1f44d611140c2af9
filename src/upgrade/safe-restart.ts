import type { ApplyContext, ReadContext } from "../action.ts";
import { guardingEtcd } from "../control-plane/etcd/guard.ts";
import { checkComponents, type Instances, instancesOf } from "../control-plane/health.ts";
import { selectComponents } from "../control-plane/layout.ts";
import type { Layout, QuorumPolicy } from "../control-plane/types.ts";
import { messageOf, Refused } from "../errors.ts";
import { controlPlaneShells } from "./api-servers.ts";
import { awaitServedThrough, isBalancedOver, letClientsIn, turnClientsAway } from "./endpoint.ts";
import { leaderHere, releaseLead } from "./leadership.ts";
import type { Fields } from "./settings.ts";
import { awaitStarted } from "./startup.ts";
import { restartFromFiles } from "./swap.ts";

/** What the proof of a restart needs to know of the time before it. Plain JSON, for the journal. */
export interface Restart {
  names: string[];
  before: Instances;
  /** The cluster's endpoint, if it can show that it serves from this host. */
  endpoint?: string;
}

export async function planRestart(
  context: ReadContext,
  layout: Layout,
  names: string[],
  cluster: Fields,
): Promise<Restart> {
  const { controlPlaneEndpoint: address } = cluster;
  const asks = !context.planning && names.includes("kube-apiserver") && typeof address === "string";
  const balanced = asks && (await isBalancedOver(context, layout, address, controlPlaneShells(context).length));
  const before = instancesOf(selectComponents(layout, names, context.shell.host.name));
  return { names, before, endpoint: balanced ? address : undefined };
}

async function requireOthersServing(context: ReadContext): Promise<void> {
  const others = controlPlaneShells(context).filter(({ host }) => host.name !== context.shell.host.name);
  const faults = await Promise.all(
    others.map(async (shell) => {
      const look = checkComponents({ shell, signal: context.signal, progress: () => {} }, "kube-apiserver");
      const fault = await look.then((found) => found.faults[0], messageOf);
      return fault && `on ${shell.host.name}, ${fault}`;
    }),
  );
  if (others.length > 0 && faults.every(Boolean)) throw new Refused(`no other API server serves: ${faults.join("; ")}`);
}

/** Until the components are new and healthy, and the endpoint has taken the host back. */
export async function awaitBack(context: ApplyContext, { names, before, endpoint }: Restart): Promise<Layout> {
  await letClientsIn(context);
  const layout = await awaitStarted(context, names, before);
  if (endpoint) await awaitServedThrough(context, layout, endpoint);
  return layout;
}

interface Work<T> {
  quorum: QuorumPolicy;
  /** Changes the files, and leaves the kubelet stopped. */
  prepare(this: void): Promise<unknown>;
  prove(this: void): Promise<T>;
}

/** Restarts a host's components and its kubelet, if the cluster can spare the host. */
export function restartSafely<T>(
  context: ApplyContext,
  layout: Layout,
  { names, endpoint }: Restart,
  work: Work<T>,
): Promise<T> {
  return guardingEtcd(context, layout, work.quorum, async () => {
    if (layout.components["kube-apiserver"]?.running) await requireOthersServing(context);
    await work.prepare();
    const leader = names.includes("kube-controller-manager") ? await leaderHere(context) : undefined;
    if (endpoint) await turnClientsAway(context, layout);
    await restartFromFiles(context, layout, names);
    const [result, released] = await Promise.all([work.prove(), leader && releaseLead(context, leader)]);
    // With one control plane there was no API to ask until now.
    if (leader && !released) await releaseLead(context, leader);
    return result;
  });
}
