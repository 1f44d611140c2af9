import type { KubeObject } from "../../kube/object.ts";
import { conditionIs, describeCondition, oneLine, some, specOf, statusOf } from "../../readiness/fields.ts";
import { judge, type ObjectSet, type Query } from "../../readiness/index.ts";
import { CLUSTER_OPERATORS, NODES, POOLS } from "../../readiness/kinds.ts";
import { isPaused } from "../../readiness/rules/machine-config-pool.ts";

export interface Release {
  version: string;
  image: string;
}

export interface VersionStatus {
  desired: Release;
  history: (Release & { state: string })[];
  availableUpdates: Release[] | null;
  conditionalUpdates: { release: Release; risks: { name: string; message: string }[] }[];
}

const configMap = (namespace: string, name: string): Query => ({ kind: "ConfigMap", group: "", namespace, name });
export const ADMIN_GATES = configMap("openshift-config-managed", "admin-gates");
export const ADMIN_ACKS = configMap("openshift-config", "admin-acks");

/** The image of the wanted release, or why the cluster may not go there. */
export function findRelease(
  clusterVersion: KubeObject,
  wanted: Release & { accept_risks: string[] },
): { image: string; obstacles: string[] } {
  const { availableUpdates, conditionalUpdates = [] } = statusOf<VersionStatus>(clusterVersion);
  const isWanted = ({ version }: Release) => version === wanted.version;
  const recommended = availableUpdates?.find(isWanted);
  const conditional = recommended ? undefined : conditionalUpdates.find(({ release }) => isWanted(release));
  const image = wanted.image || (recommended ?? conditional?.release)?.image || "";
  const obstacles = (conditional?.risks ?? [])
    .filter(({ name }) => !wanted.accept_risks.includes(name))
    .map(({ name, message }) => `the update has the known risk ${name} (name it in accept_risks): ${oneLine(message)}`);
  if (wanted.image && !/@sha256:[0-9a-f]{64}$/.test(wanted.image)) {
    obstacles.push(`${wanted.image} is not pinned by its digest, so the cluster could not verify it`);
  }
  if (!image) {
    const offered = (availableUpdates ?? []).map(({ version }) => version);
    const channel = specOf<{ channel: string }>(clusterVersion).channel || "none";
    const unread = conditionIs(clusterVersion, "RetrievedUpdates", "False");
    const why = unread ? describeCondition(unread) : `it offers ${some(offered, 10) || "no update"}`;
    obstacles.push(
      `the channel (${channel}) does not offer ${wanted.version}: ${why}. With no update service, set image`,
    );
  }
  return { image, obstacles };
}

/** The questions about leaving this minor release that no administrator has answered, by key. */
export function openGates(objects: ObjectSet, minor: string): [string, string][] {
  const dataOf = (query: Query) => (objects.held(query)[0]?.data ?? {}) as Record<string, string>;
  const acks = dataOf(ADMIN_ACKS);
  return Object.entries(dataOf(ADMIN_GATES)).filter(([key]) => key.startsWith(`ack-${minor}-`) && acks[key] !== "true");
}

/** Upgradeable=False blocks only a move to the next minor release. A missing acknowledgement is told by `openGates`. */
export function notUpgradeable(clusterVersion: KubeObject, objects: ObjectSet): string[] {
  const told = (object: KubeObject) => {
    const condition = conditionIs(object, "Upgradeable", "False");
    if (!condition || condition.reason === "AdminAckRequired") return [];
    return `${object.kind} ${object.metadata.name} is ${describeCondition(condition)}`;
  };
  const operators = objects.held(CLUSTER_OPERATORS).flatMap(told);
  return operators.length > 0 ? operators : [clusterVersion].flatMap(told);
}

export function unhealthy(clusterVersion: KubeObject, objects: ObjectSet): string[] {
  const pools = objects.held(POOLS).filter((pool) => !isPaused(pool));
  const parts = [...objects.held(CLUSTER_OPERATORS), ...pools, ...objects.held(NODES)];
  const told = (object: KubeObject) => {
    const { verdict, reason } = judge(object, objects);
    return verdict === "ready" ? [] : `${object.kind} ${object.metadata.name} is not ready: ${reason}`;
  };
  const faults = parts.flatMap(told);
  const { overrides = [] } = specOf<{ overrides: { unmanaged: boolean; name: string }[] }>(clusterVersion);
  const unmanaged = overrides.filter((override) => override.unmanaged).map(({ name }) => name);
  return [
    ...(faults.length > 0 ? faults : [clusterVersion].flatMap(told)),
    ...(unmanaged.length > 0 ? [`the ClusterVersion's overrides leave ${some(unmanaged)} unmanaged`] : []),
  ];
}

export function pausedPools(objects: ObjectSet, allowed: string[]): string[] {
  return objects
    .held(POOLS)
    .filter(isPaused)
    .flatMap(({ metadata: { name } }) => {
      if (name === "master") return "MachineConfigPool master is paused, so no upgrade could finish";
      if (allowed.includes(name)) return [];
      return `MachineConfigPool ${name} is paused, so its nodes would stay behind (if that is meant, name it in paused_pools)`;
    });
}
