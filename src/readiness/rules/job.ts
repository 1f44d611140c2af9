import { conditionIs, specOf, statusOf } from "../fields.ts";
import { endedBy, heldBy, type Rule, ready } from "../rule.ts";
import { heldUp, podQueries } from "../workloads.ts";

export const job: Rule = {
  related: podQueries,
  judge(object, around) {
    if (conditionIs(object, "Complete", "True")) return ready("complete");
    const { succeeded = 0, active = 0 } = statusOf<{ succeeded: number; active: number }>(object);
    const { completions = 1 } = specOf<{ completions: number }>(object);
    return (
      endedBy(object, "Failed", "True") ??
      endedBy(object, "FailureTarget", "True") ??
      heldBy(object, "Suspended") ??
      heldUp(`${succeeded} of ${completions} succeeded, ${active} active`, object, around)
    );
  },
};
