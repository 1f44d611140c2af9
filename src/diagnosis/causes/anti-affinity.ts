import type { KubeObject } from "../../kube/object.ts";
import { specOf, statusOf } from "../../readiness/fields.ts";
import type { PodSpec } from "../../readiness/pods.ts";
import { type WorkloadStatus, wantedReplicas } from "../../readiness/workloads.ts";
import { patch } from "../commands.ts";
import type { Cause } from "../lead.ts";
import { unplacedPods } from "../placement.ts";
import { schedulingLead } from "./scheduling.ts";

/** Where one pod a node fits, a rollout that adds a pod before it removes one waits for ever. */
export function explainOnePerNode(why: string, workload: KubeObject): { why: string; fix?: string } {
  const { replicas = 0, updatedReplicas = 0 } = statusOf<WorkloadStatus>(workload);
  if (workload.kind !== "Deployment" || replicas <= wantedReplicas(workload) || updatedReplicas === replicas)
    return { why };
  return {
    why: `${why}, and the rollout keeps the old pod until the new one is ready`,
    fix: patch(workload, { spec: { strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } } } }),
  };
}

export const antiAffinity: Cause = (scene) => [
  ...unplacedPods(scene, "antiAffinity").map((unplaced) =>
    schedulingLead("anti-affinity", unplaced, scene, (workload) => {
      const [rule] =
        specOf<PodSpec>(unplaced.pod).affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
      const whose = rule
        ? `its anti-affinity allows one such pod for each ${rule.topologyKey}, and each has one`
        : "the anti-affinity of other pods keeps it away";
      return explainOnePerNode(whose, workload);
    }),
  ),
  ...unplacedPods(scene, "spread").map((unplaced) =>
    schedulingLead("pod-affinity", unplaced, scene, () => ({
      why: "no node satisfies its pod affinity or its topology spread",
    })),
  ),
];
