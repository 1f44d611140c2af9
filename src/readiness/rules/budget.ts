import type { KubeObject } from "../../kube/object.ts";
import type { LabelSelector } from "../../kube/selector.ts";
import { conditionIs, conditionOf, describeCondition, specOf, statusOf } from "../fields.ts";
import { isActive, type PodStatus } from "../pods.ts";
import { pending, type Rule, ready } from "../rule.ts";

export interface BudgetSpec {
  selector: LabelSelector;
  minAvailable: number | string;
  unhealthyPodEvictionPolicy: string;
}

export interface BudgetStatus {
  currentHealthy: number;
  desiredHealthy: number;
  expectedPods: number;
  disruptionsAllowed: number;
}

/** The API evicts any other pod without a look at its budgets. */
export const isBudgeted = (pod: KubeObject): boolean => isActive(pod) && statusOf<PodStatus>(pod).phase !== "Pending";

/** A pod that is not Ready may go even when its budget has no room, if the budget says so or is met without it. */
export function isWaived(pod: KubeObject, over: KubeObject): boolean {
  const { currentHealthy = 0, desiredHealthy = 0 } = statusOf<BudgetStatus>(over);
  const isMet = desiredHealthy > 0 && currentHealthy >= desiredHealthy;
  const isAllowed = specOf<BudgetSpec>(over).unhealthyPodEvictionPolicy === "AlwaysAllow";
  return !conditionIs(pod, "Ready", "True") && (isAllowed || isMet);
}

export const budget: Rule = {
  observesGeneration: true,
  judge(object) {
    const allowed = conditionOf(object, "DisruptionAllowed");
    if (allowed?.reason === "SyncFailed") return pending(describeCondition(allowed));
    const { currentHealthy = 0, desiredHealthy = 0, disruptionsAllowed = 0 } = statusOf<BudgetStatus>(object);
    const state = `${currentHealthy} healthy of ${desiredHealthy} needed; disruptions allowed: ${disruptionsAllowed}`;
    return currentHealthy < desiredHealthy ? pending(state) : ready(state);
  },
};
