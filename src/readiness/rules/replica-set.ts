import { counted, statusOf } from "../fields.ts";
import { pending, type Rule, ready } from "../rule.ts";
import { heldUp, overstated, podQueries, type WorkloadStatus, wantedReplicas } from "../workloads.ts";

/** Also judges a ReplicationController. */
export const replicaSet: Rule = {
  observesGeneration: true,
  related: podQueries,
  stale: overstated,
  judge(object, around) {
    const wanted = wantedReplicas(object);
    const { replicas = 0, availableReplicas = 0 } = statusOf<WorkloadStatus>(object);
    const progress = `${availableReplicas} of ${counted(wanted, "replica")} available`;
    if (availableReplicas < wanted) return heldUp(progress, object, around);
    return replicas > wanted ? pending(`${counted(replicas - wanted, "replica")} still to remove`) : ready(progress);
  },
};
