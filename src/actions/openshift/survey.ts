import type { Disruption, ReadContext } from "../../action.ts";
import { StepFailed } from "../../errors.ts";
import { Api } from "../../kube/api.ts";
import type { KubeObject } from "../../kube/object.ts";
import { some } from "../../readiness/fields.ts";
import { ObjectSet, type Query, type Surroundings } from "../../readiness/index.ts";
import { CLUSTER_VERSIONS, POOLS } from "../../readiness/kinds.ts";
import { isPaused, nodesOf } from "../../readiness/rules/machine-config-pool.ts";

export const CLUSTER_VERSION = { ...CLUSTER_VERSIONS, name: "version" };

/** Reads these objects once, for the pure rules. */
export async function survey(context: ReadContext, queries: Query[]): Promise<ObjectSet> {
  const api = new Api(context);
  const objects = new ObjectSet([], context.kube.now());
  await Promise.all(queries.map(async (query) => objects.replace(query, await api.listIfServed(query))));
  return objects;
}

export function clusterVersionIn(objects: ObjectSet): KubeObject {
  const [found] = objects.held(CLUSTER_VERSION);
  if (!found) throw new StepFailed("the cluster has no ClusterVersion, so it is not OpenShift 4");
  return found;
}

export const nodeNamesOf = (pools: readonly KubeObject[], around: Surroundings): string[] => [
  ...new Set(pools.flatMap((pool) => nodesOf(pool, around)).map(({ metadata }) => metadata.name)),
];

export const upgradedNodes = (objects: ObjectSet): string[] =>
  nodeNamesOf(
    objects.held(POOLS).filter((pool) => !isPaused(pool)),
    objects,
  );

/** One target for all: a plan takes several to go one after another, and these go together or as their pools decide. */
export const disrupting = (kind: Disruption["kind"], nodes: string[]): Disruption[] =>
  nodes.length > 0 ? [{ kind, target: some(nodes, 20) }] : [];

export const reboots = (nodes: string[]): Disruption[] => disrupting("reboot", nodes);
