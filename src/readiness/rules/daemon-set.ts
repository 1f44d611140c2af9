import { counted, specOf, statusOf } from "../fields.ts";
import { pending, type Rule, ready } from "../rule.ts";
import { heldUp, overstated, podQueries, type WorkloadSpec } from "../workloads.ts";

export interface DaemonSetStatus {
  desiredNumberScheduled: number;
  updatedNumberScheduled: number;
  numberAvailable: number;
}

export const daemonSet: Rule = {
  observesGeneration: true,
  related: podQueries,
  stale: overstated,
  judge(object, around) {
    const {
      desiredNumberScheduled = 0,
      updatedNumberScheduled = 0,
      numberAvailable = 0,
    } = statusOf<DaemonSetStatus>(object);
    if (desiredNumberScheduled === 0) return pending("it matches no node");
    const nodes = counted(desiredNumberScheduled, "node");
    const rolls = specOf<WorkloadSpec>(object).updateStrategy?.type !== "OnDelete";
    if (rolls && updatedNumberScheduled < desiredNumberScheduled) {
      return heldUp(`updated on ${updatedNumberScheduled} of ${nodes}`, object, around);
    }
    const progress = `available on ${numberAvailable} of ${nodes}`;
    return numberAvailable < desiredNumberScheduled ? heldUp(progress, object, around) : ready(progress);
  },
};
