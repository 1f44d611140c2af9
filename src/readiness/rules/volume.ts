import { conditionsOf, describeCondition, statusOf } from "../fields.ts";
import { failed, heldBy, pending, type Rule, ready } from "../rule.ts";

export const claim: Rule = {
  judge(object) {
    const { phase = "Pending" } = statusOf<{ phase: string }>(object);
    if (phase === "Lost") return failed("Lost: its volume no longer exists");
    if (phase === "Bound") return heldBy(object, "Resizing") ?? ready(phase);
    return pending([`${phase}: not bound to a volume`, ...conditionsOf(object).map(describeCondition)].join("; "));
  },
};

export const volume: Rule = {
  judge(object) {
    const { phase = "Pending", message } = statusOf<{ phase: string; message: string }>(object);
    if (phase === "Failed") return failed(message ?? phase);
    return phase === "Available" || phase === "Bound" ? ready(phase) : pending(phase);
  },
};
