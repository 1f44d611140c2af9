import { conditionOf, describeCondition, statusOf } from "../fields.ts";
import { pending, type Rule, ready } from "../rule.ts";

export interface BudgetStatus {
  currentHealthy: number;
  desiredHealthy: number;
  expectedPods: number;
  disruptionsAllowed: number;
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
