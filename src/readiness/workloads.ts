import type { KubeObject } from "../kube/object.ts";
import { formatSelector, type LabelSelector, type Labels } from "../kube/selector.ts";
import { conditionIs, controllerOf, counted, describeCondition, refersTo, specOf, statusOf } from "./fields.ts";
import { beside, NODE_LEASES, PODS, REPLICA_SETS } from "./kinds.ts";
import { isActive, isServing, type PodSpec, podSilence, podTrouble } from "./pods.ts";
import { pending } from "./rule.ts";
import type { Query, Surroundings, Verdict } from "./types.ts";

export interface WorkloadSpec {
  replicas: number;
  paused: boolean;
  minReadySeconds: number;
  selector: LabelSelector | Labels;
  template: { metadata?: { labels?: Labels }; spec?: Partial<PodSpec> };
  updateStrategy: { type?: string; rollingUpdate?: { partition?: number } };
}

export interface WorkloadStatus {
  replicas: number;
  readyReplicas: number;
  availableReplicas: number;
  updatedReplicas: number;
  numberReady: number;
}

/** These kinds select by a plain map of labels. */
const PLAIN_SELECTORS = new Set(["Service", "ReplicationController", "DeploymentConfig"]);

/** The text of an object's `spec.selector`; empty if it has none. */
export function selectorOf(object: KubeObject): string {
  const selector = specOf<WorkloadSpec>(object).selector ?? {};
  return formatSelector(PLAIN_SELECTORS.has(object.kind) ? { matchLabels: selector as Labels } : selector);
}

export function wantedReplicas(workload: KubeObject): number {
  return specOf<WorkloadSpec>(workload).replicas ?? 1;
}

/** Of a Deployment or its ReplicaSet. */
export const revisionOf = (object?: KubeObject): string | undefined =>
  object?.metadata.annotations?.["deployment.kubernetes.io/revision"];

export function replicaSetOf(pod: KubeObject, around: Surroundings): KubeObject | undefined {
  const owner = controllerOf(pod);
  return owner?.kind === "ReplicaSet"
    ? around.list({ ...beside(pod, REPLICA_SETS), name: owner.name })?.[0]
    : undefined;
}

/** Selectors may overlap, so a matching pod that has another controller is not this workload's. */
function mayOwn(workload: KubeObject, pod: KubeObject, around: Surroundings): boolean {
  const owner = controllerOf(pod);
  if (!owner || refersTo(owner, workload)) return true;
  if (workload.kind === "DeploymentConfig") return owner.kind === "ReplicationController";
  if (workload.kind !== "Deployment" || owner.kind !== "ReplicaSet") return false;
  const replicaSet = replicaSetOf(pod, around);
  const parent = replicaSet && controllerOf(replicaSet);
  return parent ? refersTo(parent, workload) : owner.name.startsWith(`${workload.metadata.name}-`);
}

/** The workload's active pods; undefined if pods were not read. */
export function podsOf(workload: KubeObject, around: Surroundings): KubeObject[] | undefined {
  const selector = selectorOf(workload);
  if (!selector) return undefined;
  return around
    .list({ ...beside(workload, PODS), selector })
    ?.filter((pod) => isActive(pod) && mayOwn(workload, pod, around));
}

export function podQueries(object: KubeObject): Query[] {
  return [beside(object, PODS), NODE_LEASES];
}

function firstTrouble(pods: readonly KubeObject[], around: Surroundings): string {
  const pod = pods.find((candidate) => !isServing(candidate, around));
  return pod ? `; pod ${pod.metadata.name}: ${podSilence(pod, around) ?? podTrouble(pod)}` : "";
}

/** Says so if the status counts more ready pods than there are. */
export function overstated(workload: KubeObject, around: Surroundings): string | undefined {
  const { readyReplicas, availableReplicas, numberReady } = statusOf<WorkloadStatus>(workload);
  const claimed = numberReady ?? readyReplicas ?? availableReplicas ?? 0;
  const pods = claimed > 0 ? podsOf(workload, around) : undefined;
  if (!pods) return undefined;
  const serving = pods.filter((pod) => isServing(pod, around)).length;
  if (serving >= claimed) return undefined;
  const truth =
    pods.length === 0 ? "it has no pod" : `${serving} of its ${counted(pods.length, "pod")} can be shown to be`;
  return `the status says ${claimed} ready, but ${truth}${firstTrouble(pods, around)}`;
}

/** Pending for this reason, with what holds up the first pod that is not ready. */
export function heldUp(reason: string, workload: KubeObject, around: Surroundings): Verdict {
  const refusal = conditionIs(workload, "ReplicaFailure", "True");
  const detail = refusal ? `; ${describeCondition(refusal)}` : firstTrouble(podsOf(workload, around) ?? [], around);
  return pending(reason + detail);
}
