import type { KubeObject } from "../kube/object.ts";
import { conditionIs, conditionOf, describeCondition } from "./fields.ts";
import type { Query, Surroundings, Verdict } from "./types.ts";

/** How one kind is judged. */
export interface Rule {
  /** Called only once the status is known to be fresh. */
  judge(object: KubeObject, around: Surroundings): Verdict;
  /** Why other objects show that nobody maintains this status. */
  stale?(object: KubeObject, around: Surroundings): string | undefined;
  /** What the status says is holding up its deletion. */
  lingers?(object: KubeObject): string | undefined;
  /** The kind's controller always writes `status.observedGeneration`, so its absence means "not seen yet". */
  observesGeneration?: boolean;
  related?(object: KubeObject): Query[];
}

export const ready = (reason: string): Verdict => ({ verdict: "ready", reason });
export const pending = (reason: string): Verdict => ({ verdict: "pending", reason });
export const failed = (reason: string): Verdict => ({ verdict: "failed", reason });
export const unknown = (reason: string): Verdict => ({ verdict: "unknown", reason });

/** Pending unless this condition is True. */
export function awaiting(object: KubeObject, type: string): Verdict | undefined {
  const condition = conditionOf(object, type);
  if (!condition) return pending(`no ${type} condition yet`);
  return condition.status === "True" ? undefined : pending(describeCondition(condition));
}

/** Pending while one of these conditions is True. */
export function heldBy(object: KubeObject, ...types: string[]): Verdict | undefined {
  const condition = types.map((type) => conditionIs(object, type, "True")).find(Boolean);
  return condition && pending(describeCondition(condition));
}

/** Failed if this condition has this status. */
export function endedBy(object: KubeObject, type: string, status: "True" | "False"): Verdict | undefined {
  const condition = conditionIs(object, type, status);
  return condition && failed(describeCondition(condition));
}
