import { conditionOf, conditionsOf, some } from "../fields.ts";
import { awaiting, endedBy, heldBy, type Rule, ready, unknown } from "../rule.ts";

/** For the kinds that have nothing to become. */
export const existence: Rule = { judge: () => ready("it exists") };

/** For every kind with no rule of its own: a Ready or an Available condition. */
export const convention: Rule = {
  judge(object) {
    const stalled = endedBy(object, "Stalled", "True");
    if (stalled) return stalled;
    const type = ["Ready", "Available"].find((candidate) => conditionOf(object, candidate));
    if (type) return awaiting(object, type) ?? heldBy(object, "Degraded", "Reconciling") ?? ready(type);
    const types = conditionsOf(object).map((condition) => condition.type);
    const has = object.status == null ? "no status" : "no Ready or Available condition";
    return unknown(
      `it has ${has}${types.length > 0 ? `, only ${some(types)}` : ""}; say what ready means with \`until\``,
    );
  },
};
