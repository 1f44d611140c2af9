import type { KubeObject } from "../kube/object.ts";
import { conditionsOf, some, statusOf } from "./fields.ts";
import type { Rule } from "./rule.ts";
import type { Surroundings } from "./types.ts";

function deletion(object: KubeObject, rule: Rule): string | undefined {
  const { metadata } = object;
  if (!metadata.deletionTimestamp) return undefined;
  const obstacle = rule.lingers?.(object);
  if (obstacle) return `being deleted; ${obstacle}`;
  return `being deleted${metadata.finalizers?.length ? `, and held by ${some(metadata.finalizers)}` : ""}`;
}

function lag(object: KubeObject, rule: Rule): string | undefined {
  const { generation } = object.metadata;
  if (generation === undefined) return undefined;
  const { observedGeneration } = statusOf<{ observedGeneration: number | string }>(object);
  if (observedGeneration == null && rule.observesGeneration) return "its controller has not seen it yet";
  if (Number(observedGeneration ?? generation) < generation) {
    return `the status describes generation ${observedGeneration}, and the spec is at ${generation}`;
  }
  // Controllers leave conditions of past phases behind. Where one sums up the rest, only it must be current.
  const conditions = conditionsOf(object);
  const summaries = conditions.filter(({ type }) => type === "Ready" || type === "Available");
  const old = (summaries.length > 0 ? summaries : conditions).find(
    (condition) => (condition.observedGeneration ?? generation) < generation,
  );
  return (
    old && `the ${old.type} condition describes generation ${old.observedGeneration}, and the spec is at ${generation}`
  );
}

/** Why this object's status proves nothing. */
export function staleness(object: KubeObject, rule: Rule, around: Surroundings): string | undefined {
  return deletion(object, rule) ?? lag(object, rule) ?? rule.stale?.(object, around);
}
