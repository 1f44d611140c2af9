import { conditionIs, counted, statusOf } from "../fields.ts";
import { awaiting, endedBy, type Rule, ready } from "../rule.ts";
import { heldUp, overstated, podQueries, type WorkloadStatus, wantedReplicas } from "../workloads.ts";

export const deploymentConfig: Rule = {
  observesGeneration: true,
  related: podQueries,
  stale: overstated,
  judge(object, around) {
    const rollout = endedBy(object, "Progressing", "False") ?? awaiting(object, "Progressing");
    if (rollout) return rollout;
    const wanted = wantedReplicas(object);
    const { replicas = 0, availableReplicas = 0 } = statusOf<WorkloadStatus>(object);
    const progress = `${availableReplicas} of ${counted(wanted, "replica")} available`;
    const isRolledOut = conditionIs(object, "Progressing", "True")?.reason === "NewReplicationControllerAvailable";
    if (!isRolledOut || replicas > wanted) return heldUp(`rolling out, with ${progress}`, object, around);
    return availableReplicas < wanted ? heldUp(progress, object, around) : ready(progress);
  },
};
