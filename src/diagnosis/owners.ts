import { type KubeObject, objectName } from "../kube/object.ts";
import { controllerOf } from "../readiness/fields.ts";
import {
  DAEMON_SETS,
  DEPLOYMENT_CONFIGS,
  DEPLOYMENTS,
  JOBS,
  REPLICA_SETS,
  REPLICATION_CONTROLLERS,
  STATEFUL_SETS,
} from "../readiness/kinds.ts";
import type { Scene } from "./scene.ts";

export const WORKLOADS = [
  DEPLOYMENTS,
  DEPLOYMENT_CONFIGS,
  STATEFUL_SETS,
  DAEMON_SETS,
  JOBS,
  REPLICA_SETS,
  REPLICATION_CONTROLLERS,
];

export function ownerOf(object: KubeObject, scene: Scene): KubeObject | undefined {
  const owner = controllerOf(object);
  const kind = WORKLOADS.find((workload) => workload.kind === owner?.kind);
  return owner && kind && scene.find(kind, object.metadata.namespace, owner.name);
}

/** What a person edits to change this pod: its Deployment, its other owner, or the pod itself. */
export function workloadOf(pod: KubeObject, scene: Scene): KubeObject {
  const owner = ownerOf(pod, scene);
  return owner ? (ownerOf(owner, scene) ?? owner) : pod;
}

/** The same for all the pods of one workload, even where the workload itself was not read. */
export function familyOf(pod: KubeObject, scene: Scene): string {
  const workload = workloadOf(pod, scene);
  const owner = controllerOf(workload);
  const isOrphaned = workload === pod && owner && owner.kind !== "Node";
  return isOrphaned ? `${owner.kind} ${pod.metadata.namespace}/${owner.name}` : objectName(workload);
}
