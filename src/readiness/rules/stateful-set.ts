import { counted, specOf, statusOf } from "../fields.ts";
import { pending, type Rule, ready } from "../rule.ts";
import {
  heldUp,
  overstated,
  podQueries,
  type WorkloadSpec,
  type WorkloadStatus,
  wantedReplicas,
} from "../workloads.ts";

export const statefulSet: Rule = {
  observesGeneration: true,
  related: podQueries,
  stale: overstated,
  judge(object, around) {
    const wanted = wantedReplicas(object);
    const { updateStrategy, minReadySeconds } = specOf<WorkloadSpec>(object);
    const {
      replicas = 0,
      readyReplicas = 0,
      availableReplicas = 0,
      updatedReplicas = 0,
    } = statusOf<WorkloadStatus>(object);
    const toUpdate = updateStrategy?.type === "OnDelete" ? 0 : wanted - (updateStrategy?.rollingUpdate?.partition ?? 0);
    if (updatedReplicas < toUpdate) {
      return heldUp(`${updatedReplicas} of ${counted(toUpdate, "replica")} updated`, object, around);
    }
    const available = minReadySeconds ? availableReplicas : readyReplicas;
    const progress = `${available} of ${counted(wanted, "replica")} ready`;
    if (available < wanted) return heldUp(progress, object, around);
    return replicas > wanted ? pending(`${counted(replicas - wanted, "replica")} still to remove`) : ready(progress);
  },
};
