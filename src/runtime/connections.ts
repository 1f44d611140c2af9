import { within } from "../async.ts";
import type { World } from "../engine/world.ts";
import { StepFailed } from "../errors.ts";
import { createHostPool } from "../host/pool.ts";
import type { HostPool } from "../host/types.ts";
import type { Host } from "../inventory/index.ts";
import { createCluster } from "../kube/cluster.ts";
import type { Cluster } from "../kube/types.ts";
import type { Job, Target } from "./job.ts";
import { nodeNames } from "./node-names.ts";

/** Long enough for a dead host to be found dead. */
const IDENTIFY_MS = 15_000;

export interface ConnectOptions {
  askPassword?(this: void, prompt: string): Promise<string>;
  /** Hears such things as that a new host key was recorded. */
  say?(this: void, text: string, host?: Host): void;
}

export interface Connections {
  hosts: HostPool;
  cluster: Cluster;
  controlPlanes: Host[];
  close(finished?: boolean): Promise<void>;
}

/** Contacts nothing until a host or the cluster is first used. */
export function connect(target: Target, options: ConnectOptions = {}, runId = "none"): Connections {
  const { inventory, secrets, kubeconfig, context } = target;
  const secret = (value: string) => secrets.add(value);
  const controlPlanes = inventory.groups.get("control_plane") ?? [];
  // With no cluster named, a command here keeps the shell's own KUBECONFIG, as kubectl's rules would.
  const namesCluster = controlPlanes.length > 0 || kubeconfig !== undefined || context !== undefined;
  const hosts: HostPool = createHostPool({
    runId,
    secret,
    askPassword: options.askPassword,
    say: (text, host) => options.say?.(text, host),
    localEnvironment: async (): Promise<Record<string, string>> =>
      namesCluster ? { KUBECONFIG: await within(2 * IDENTIFY_MS, (signal) => cluster.kubeconfigPath(signal)) } : {},
  });
  const cluster = createCluster({
    controlPlanes: controlPlanes.map((host) => hosts.reader(host)),
    kubeconfig,
    context,
    secret,
  });
  return {
    hosts,
    cluster,
    controlPlanes,
    async close(finished = false) {
      await cluster.close();
      await hosts.close(finished);
    },
  };
}

/** A workflow that only runs commands, on an inventory with no control plane, is about no cluster. */
export const hasCluster = (job: Job, { controlPlanes }: Connections) =>
  controlPlanes.length > 0 || job.workflow.usesCluster || job.kubeconfig !== undefined;

export async function identify(job: Job, connections: Connections, signal: AbortSignal): Promise<string | undefined> {
  if (!hasCluster(job, connections)) return undefined;
  try {
    return await within(IDENTIFY_MS, (limited) => connections.cluster.identity(limited), signal);
  } catch (error) {
    if (error instanceof StepFailed) return undefined;
    throw error;
  }
}

export function worldOf(job: Job, { hosts, cluster }: Connections, runId: string): World {
  const { inventory, limit, loader, secrets, stateDir } = job;
  return {
    runId,
    stateDir,
    inventory,
    limit,
    loader,
    secrets,
    hosts,
    cluster,
    nodeOf: nodeNames(hosts, cluster.reader),
  };
}
