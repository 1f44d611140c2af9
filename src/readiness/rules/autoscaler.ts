import type { KubeObject } from "../../kube/object.ts";
import { conditionIs, describeCondition } from "../fields.ts";
import { awaiting, pending, type Rule, ready } from "../rule.ts";

/** autoscaling/v1 keeps the conditions in an annotation. */
function withConditions(object: KubeObject): KubeObject {
  const annotated = object.metadata.annotations?.["autoscaling.alpha.kubernetes.io/conditions"];
  return annotated ? { ...object, status: { conditions: JSON.parse(annotated) } } : object;
}

export const autoscaler: Rule = {
  judge(original) {
    const object = withConditions(original);
    const inactive = conditionIs(object, "ScalingActive", "False");
    if (inactive && inactive.reason !== "ScalingDisabled") return pending(describeCondition(inactive));
    return awaiting(object, "AbleToScale") ?? ready("able to scale");
  },
};
