import { conditionOf } from "../fields.ts";
import { NODE_LEASES } from "../kinds.ts";
import { silenceOf } from "../leases.ts";
import { awaiting, heldBy, type Rule, ready } from "../rule.ts";

/** Kubelets from before leases (OpenShift 3) post their status every 10 s instead. */
const HEARTBEAT_GRACE_MS = 40_000;

export const node: Rule = {
  related: () => [NODE_LEASES],
  stale(object, around) {
    const { name } = object.metadata;
    const readiness = conditionOf(object, "Ready");
    // Once the node controller has marked it, the status is true, and `until` may be waiting for just that.
    if (readiness?.status !== "True" || around.now === undefined) return undefined;
    if (around.list({ ...NODE_LEASES, name })?.length === 0) {
      const isBeating = around.now - Date.parse(readiness.lastHeartbeatTime ?? "") <= HEARTBEAT_GRACE_MS;
      return isBeating ? undefined : "it says Ready, but has no lease and no recent heartbeat";
    }
    const silence = silenceOf(name, around);
    return silence && `it says Ready, but ${silence}`;
  },
  judge: (object) => awaiting(object, "Ready") ?? heldBy(object, "NetworkUnavailable") ?? ready("Ready"),
};
