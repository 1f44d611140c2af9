import type { ApplyContext, ReadContext } from "../action.ts";
import { abortable, within } from "../async.ts";
import { freeLease, leaseLeftBy } from "../control-plane/dead-leader.ts";
import { guardingEtcd } from "../control-plane/etcd/guard.ts";
import { type Instances, instancesOf } from "../control-plane/health.ts";
import { selectComponents } from "../control-plane/layout.ts";
import { requireApiCanStop } from "../control-plane/other-api-servers.ts";
import type { Layout, QuorumPolicy } from "../control-plane/types.ts";
import { controlPlaneShells } from "./api-servers.ts";
import { awaitServedThrough, isBalancedOver, letClientsIn, turnClientsAway } from "./endpoint.ts";
import type { Fields } from "./settings.ts";
import { awaitStarted } from "./startup.ts";
import { restartFromFiles } from "./swap.ts";

const CONTROLLER_MANAGER = "kube-controller-manager";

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

/** Until the components are new and healthy, and the endpoint has taken the host back. */
export async function awaitBack(context: ApplyContext, { names, before, endpoint }: Restart): Promise<Layout> {
  await letClientsIn(context);
  const layout = await awaitStarted(context, names, before);
  if (endpoint) await awaitServedThrough(context, layout, endpoint);
  return layout;
}

/** Frees the lease of a controller manager that ended here. It runs out by itself, so is worth no wait or failure. */
function handOver({ kube, shell, signal }: ApplyContext, layout: Layout, restarted: string[]): Promise<boolean> {
  const component = restarted.includes(CONTROLLER_MANAGER) ? layout.components[CONTROLLER_MANAGER] : undefined;
  async function free(own: AbortSignal) {
    const lease = component && (await leaseLeftBy({ kube, shell, signal: own }, component));
    if (lease) await freeLease({ kube, signal: own }, lease);
    return true;
  }
  return within(2000, (own) => abortable(free(own), own), signal).catch(() => false);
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
    await requireApiCanStop(context, layout);
    await work.prepare();
    if (endpoint) await turnClientsAway(context, layout);
    await restartFromFiles(context, layout, names);
    const [result, handedOver] = await Promise.all([work.prove(), handOver(context, layout, names)]);
    // With one control plane there was no API to ask until now.
    if (!handedOver) await handOver(context, layout, names);
    return result;
  });
}
