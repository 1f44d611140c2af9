import { conditionIs, specOf, statusOf } from "../fields.ts";
import { NODE_LEASES } from "../kinds.ts";
import { isFinished, isMirror, type PodSpec, type PodStatus, podSilence, podTrouble } from "../pods.ts";
import { failed, pending, type Rule, ready } from "../rule.ts";

export const pod: Rule = {
  related: () => [NODE_LEASES],
  stale: podSilence,
  judge(object) {
    const { phase } = statusOf<PodStatus>(object);
    if (isFinished(object) && isMirror(object)) return pending("stopped, until the kubelet starts it again");
    if (phase === "Failed") return failed(podTrouble(object));
    if (phase === "Succeeded") {
      // A server that exits 0 when its node shuts down has not done its work.
      const isServer = specOf<PodSpec>(object).restartPolicy === "Always";
      return isServer ? failed("stopped, and will not start again") : ready("completed");
    }
    return conditionIs(object, "Ready", "True") ? ready("Ready") : pending(podTrouble(object));
  },
};
