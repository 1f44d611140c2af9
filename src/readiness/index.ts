import type { KubeObject } from "../kube/object.ts";
import { staleness } from "./freshness.ts";
import { pending, unknown } from "./rule.ts";
import { ruleFor } from "./rules/index.ts";
import type { Query, Surroundings, Verdict } from "./types.ts";

export { type DeniedRead, ObjectSet } from "./object-set.ts";
export type { Query, Surroundings, Verdict } from "./types.ts";

const UNREADABLE = "a field does not have the shape that its kind gives it";

export const isUnreadable = ({ reason }: Verdict): boolean => reason.startsWith(UNREADABLE);

/** Saved objects and custom kinds are checked by no schema, so a field may have any shape. */
function orUnreadable<Result>(read: () => Result): Result | Verdict {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof TypeError || error instanceof SyntaxError)) throw error;
    return unknown(`${UNREADABLE} (${error.message})`);
  }
}

/** The checks that `until` does not replace. Undefined when they hold. */
export function judgeFreshness(object: KubeObject, around: Surroundings): Verdict | undefined {
  return orUnreadable(() => {
    const reason = staleness(object, ruleFor(object), around);
    return reason === undefined ? undefined : pending(reason);
  });
}

export function judge(object: KubeObject, around: Surroundings): Verdict {
  return judgeFreshness(object, around) ?? orUnreadable(() => ruleFor(object).judge(object, around));
}

/** What `judge` reads through its surroundings for this object. */
export function related(object: KubeObject): Query[] {
  return ruleFor(object).related?.(object) ?? [];
}
