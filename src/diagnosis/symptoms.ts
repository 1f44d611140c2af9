import type { KubeObject } from "../kube/object.ts";
import { conditionIs, conditionOf, controllerOf, statusOf } from "../readiness/fields.ts";
import { isUnreadable } from "../readiness/index.ts";
import { isFinished } from "../readiness/pods.ts";
import type { DaemonSetStatus } from "../readiness/rules/daemon-set.ts";
import { selectorOf, wantedReplicas } from "../readiness/workloads.ts";
import { workloadsBehind } from "./dependencies.ts";
import type { Scene } from "./scene.ts";

const HOUR_MS = 3_600_000;
const SETTLING_MS = 30_000;

const always = () => true;
const isUntroubled = (object: KubeObject) =>
  conditionIs(object, "Available", "True") &&
  !["Degraded", "Failing"].some((type) => conditionIs(object, type, "True")) &&
  !conditionIs(object, "ReleaseAccepted", "False");

/** By kind: when an object that is not ready is an everyday sight on a healthy cluster. */
const EVERYDAY = new Map<string, (object: KubeObject, scene: Scene) => unknown>([
  ["Pod", isFinished],
  ["Job", (job, scene) => !(scene.ageOf(conditionIs(job, "Failed", "True")?.lastTransitionTime) < HOUR_MS)],
  ["DaemonSet", (set) => statusOf<DaemonSetStatus>(set).desiredNumberScheduled === 0],
  ["ReplicaSet", controllerOf],
  ["ReplicationController", controllerOf],
  [
    "PersistentVolumeClaim",
    (claim, scene) =>
      scene.verdict(claim).verdict !== "failed" &&
      scene.events(claim).every(({ reason }) => reason === "WaitForFirstConsumer"),
  ],
  [
    "Service",
    (service, scene) => {
      const workloads = workloadsBehind(service, scene);
      return !selectorOf(service) || (workloads.length > 0 && workloads.every((one) => wantedReplicas(one) === 0));
    },
  ],
  ["ClusterOperator", isUntroubled],
  ["ClusterVersion", isUntroubled],
  ["MachineConfigPool", (pool) => conditionOf(pool, "Degraded")?.status !== "True"],
  ["KubeletConfig", (config) => conditionIs(config, "Success", "True")],
  ["MachineConfig", always],
  ["PersistentVolume", always],
  ["PodDisruptionBudget", always],
  ["Ingress", always],
]);

/** Whether this object, which is not ready, is a fault without anyone having asked for it. */
export function isFault(object: KubeObject, scene: Scene): boolean {
  const verdict = scene.verdict(object);
  return verdict.verdict === "unknown" ? isUnreadable(verdict) : !EVERYDAY.get(object.kind)?.(object, scene);
}

/** Just created or just deleted: too early to call it stuck. */
export function isSettling({ metadata }: KubeObject, scene: Scene): boolean {
  if (metadata.deletionTimestamp) return scene.ageOf(metadata.deletionTimestamp) < SETTLING_MS;
  return Math.abs(scene.ageOf(metadata.creationTimestamp)) < SETTLING_MS;
}

export function symptomsOf(scene: Scene): Iterable<KubeObject> {
  return scene.about ?? scene.objects.all().filter((object) => !scene.isReady(object) && isFault(object, scene));
}
