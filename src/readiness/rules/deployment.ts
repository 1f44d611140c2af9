import type { KubeObject } from "../../kube/object.ts";
import { conditionIs, counted, describeCondition, specOf, statusOf } from "../fields.ts";
import { beside, REPLICA_SETS } from "../kinds.ts";
import { failed, type Rule, ready } from "../rule.ts";
import type { Surroundings } from "../types.ts";
import {
  heldUp,
  overstated,
  podQueries,
  podsOf,
  replicaSetOf,
  revisionOf,
  type WorkloadSpec,
  type WorkloadStatus,
  wantedReplicas,
} from "../workloads.ts";

function oldPods(object: KubeObject, around: Surroundings): number {
  const revision = revisionOf(object);
  const isOld = (pod: KubeObject) => (revisionOf(replicaSetOf(pod, around)) ?? revision) !== revision;
  return revision ? (podsOf(object, around) ?? []).filter(isOld).length : 0;
}

/** The Available condition is of no use here: it allows for maxUnavailable, and old pods satisfy it. */
function shortfall(object: KubeObject, around: Surroundings): string | undefined {
  const wanted = wantedReplicas(object);
  const { replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = statusOf<WorkloadStatus>(object);
  if (updatedReplicas < wanted) return `${updatedReplicas} of ${counted(wanted, "replica")} updated`;
  const old = Math.max(replicas - wanted, oldPods(object, around));
  if (old > 0) return `${counted(old, "old replica")} still there`;
  return availableReplicas < wanted ? `${availableReplicas} of ${counted(wanted, "replica")} available` : undefined;
}

export const deployment: Rule = {
  observesGeneration: true,
  related: (object) => [...podQueries(object), beside(object, REPLICA_SETS)],
  stale: overstated,
  judge(object, around) {
    const missing = shortfall(object, around);
    if (!missing) return ready(`${counted(wantedReplicas(object), "replica")} updated and available`);
    const stalled = conditionIs(object, "Progressing", "False");
    if (stalled?.reason === "ProgressDeadlineExceeded") {
      return failed(heldUp(describeCondition(stalled), object, around).reason);
    }
    return heldUp(specOf<WorkloadSpec>(object).paused ? `paused, with ${missing}` : missing, object, around);
  },
};
