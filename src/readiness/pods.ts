import type { KubeObject } from "../kube/object.ts";
import type { LabelSelector, Requirement } from "../kube/selector.ts";
import { conditionIs, conditionOf, controllerOf, describeCondition, oneLine, specOf, statusOf } from "./fields.ts";
import { silenceOf } from "./leases.ts";
import type { Surroundings } from "./types.ts";

export interface Toleration {
  key?: string;
  operator?: string;
  value?: string;
  effect?: string;
}

interface Container {
  name: string;
  image?: string;
  ports?: { hostPort?: number }[];
  resources?: { requests?: Record<string, string>; limits?: Record<string, string> };
}

export interface NodeSelectorTerm {
  matchExpressions?: Requirement[];
  matchFields?: Requirement[];
}

export interface PodSpec {
  nodeName: string;
  nodeSelector: Record<string, string>;
  restartPolicy: string;
  schedulerName: string;
  hostNetwork: boolean;
  tolerations: Toleration[];
  containers: Container[];
  initContainers: Container[];
  volumes: { persistentVolumeClaim?: { claimName: string } }[];
  affinity: {
    nodeAffinity?: { requiredDuringSchedulingIgnoredDuringExecution?: { nodeSelectorTerms?: NodeSelectorTerm[] } };
    podAntiAffinity?: {
      requiredDuringSchedulingIgnoredDuringExecution?: { topologyKey: string; labelSelector?: LabelSelector }[];
    };
  };
}

export interface ContainerState {
  waiting?: { reason?: string; message?: string };
  running?: { startedAt?: string };
  terminated?: { exitCode?: number; reason?: string; message?: string; finishedAt?: string };
}

export interface ContainerStatus {
  name: string;
  image?: string;
  ready?: boolean;
  restartCount?: number;
  state?: ContainerState;
  lastState?: ContainerState;
}

export interface PodStatus {
  phase: string;
  reason: string;
  message: string;
  initContainerStatuses: ContainerStatus[];
  containerStatuses: ContainerStatus[];
}

export function containersOf(pod: KubeObject): ContainerStatus[] {
  const { initContainerStatuses, containerStatuses } = statusOf<PodStatus>(pod);
  return [...(initContainerStatuses ?? []), ...(containerStatuses ?? [])];
}

export function isFinished(pod: KubeObject): boolean {
  const { phase } = statusOf<PodStatus>(pod);
  return phase === "Succeeded" || phase === "Failed";
}

/** The API's copy of a static pod. */
export function isMirror({ metadata }: KubeObject): boolean {
  return metadata.annotations?.["kubernetes.io/config.mirror"] !== undefined;
}

/** Neither finished nor on its way out: what a controller counts as a replica. */
export function isActive(pod: KubeObject): boolean {
  return !isFinished(pod) && !pod.metadata.deletionTimestamp;
}

/** What a drain evicts. */
export function mustLeave(pod: KubeObject): boolean {
  return !isFinished(pod) && !isMirror(pod) && controllerOf(pod)?.kind !== "DaemonSet";
}

export const nodeNameOf = (pod: KubeObject): string => specOf<PodSpec>(pod).nodeName ?? "";

/** Says so if the kubelet that should maintain this pod's status is silent. */
export function podSilence(pod: KubeObject, around: Surroundings): string | undefined {
  const { nodeName } = specOf<PodSpec>(pod);
  return nodeName && !isFinished(pod) ? silenceOf(nodeName, around) : undefined;
}

export function isServing(pod: KubeObject, around: Surroundings): boolean {
  return isActive(pod) && conditionIs(pod, "Ready", "True") !== undefined && !podSilence(pod, around);
}

function containerTrouble({ name, state }: ContainerStatus): string | undefined {
  const { waiting, terminated } = state ?? {};
  if (waiting && waiting.reason !== "PodInitializing") {
    return `container ${name} is in ${waiting.reason}${waiting.message ? `: ${oneLine(waiting.message)}` : ""}`;
  }
  if (!terminated?.exitCode) return undefined;
  return `container ${name} exited with ${terminated.exitCode}${terminated.reason ? ` (${terminated.reason})` : ""}`;
}

/** Why a pod that is not ready is not, in the scheduler's or the kubelet's words. */
export function podTrouble(pod: KubeObject): string {
  const unscheduled = conditionIs(pod, "PodScheduled", "False");
  if (unscheduled) return `not scheduled: ${oneLine(unscheduled.message ?? unscheduled.reason ?? "no reason given")}`;
  const { phase, reason, message } = statusOf<PodStatus>(pod);
  if (reason) return `${reason}${message ? `: ${oneLine(message)}` : ""}`;
  const container = containersOf(pod).map(containerTrouble).find(Boolean);
  if (container) return container;
  const readiness = conditionOf(pod, "Ready");
  if (readiness && readiness.status !== "True") return describeCondition(readiness);
  return specOf<PodSpec>(pod).nodeName ? `${phase ?? "Pending"}, and not Ready` : "not scheduled yet";
}
