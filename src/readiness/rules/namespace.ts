import { conditionsOf, describeCondition, statusOf } from "../fields.ts";
import { pending, type Rule, ready } from "../rule.ts";

export const namespace: Rule = {
  lingers: (object) =>
    conditionsOf(object)
      .filter(({ status }) => status === "True")
      .map(describeCondition)
      .join("; "),
  judge(object) {
    const { phase } = statusOf<{ phase: string }>(object);
    return phase === "Active" ? ready(phase) : pending(phase ?? "no phase yet");
  },
};
