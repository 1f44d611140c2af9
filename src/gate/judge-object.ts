import { StepFailed } from "../errors.ts";
import type { KubeObject } from "../kube/object.ts";
import { judge, judgeFreshness, type Surroundings, type Verdict } from "../readiness/index.ts";
import { failed, pending, ready } from "../readiness/rule.ts";
import type { Demands, Predicate } from "./types.ts";

export interface ObjectVerdict extends Verdict {
  /** This failure ends the wait even where other objects could make up for it. */
  fatal?: boolean;
}

function ask(predicate: Predicate, object: KubeObject): boolean | { missingKey: string } {
  let answer: unknown;
  try {
    answer = predicate.test(object);
  } catch (error) {
    const missingKey = error instanceof StepFailed ? error.detail.missingKey : undefined;
    if (missingKey === undefined) throw error;
    return { missingKey };
  }
  if (typeof answer === "boolean") return answer;
  throw new StepFailed(`\`${predicate.source}\` must be true or false`, { reason: "expression" });
}

function unchanged(what: string, value: string | undefined, old: string[] | undefined): Verdict | undefined {
  if (!old) return undefined;
  if (!value) return pending(`it shows no ${what}`);
  return old.includes(value) ? pending(`its ${what} is still ${value}`) : undefined;
}

export function judgeObject(object: KubeObject, around: Surroundings, demands: Demands): ObjectVerdict {
  const { until, failIf, bootIdNot, hashNot } = demands;
  if (demands.absent) {
    if (failIf && ask(failIf, object) === true) return failed(`\`${failIf.source}\` holds`);
    return (object.metadata.deletionTimestamp && judgeFreshness(object, around)) || pending("it is still there");
  }
  const status = object.status as { nodeInfo?: { bootID?: string } } | undefined;
  const old =
    unchanged("boot id", status?.nodeInfo?.bootID, bootIdNot) ??
    unchanged("static pod hash", object.metadata.annotations?.["kubernetes.io/config.hash"], hashNot);
  if (old) return old;
  if (!until && !failIf) return judge(object, around);

  const stale = judgeFreshness(object, around);
  // A stale status proves no failure either, but an object on its way out will get no fresher.
  const mayFail = !stale || object.metadata.deletionTimestamp !== undefined;
  if (failIf && mayFail && ask(failIf, object) === true) {
    return { ...failed(`\`${failIf.source}\` holds`), fatal: true };
  }
  if (stale) return stale;
  if (!until) return judge(object, around);
  const answer = ask(until, object);
  if (answer === true) return ready(`\`${until.source}\` holds`);
  const why = answer === false ? "is false" : `needs the key "${answer.missingKey}", which is not there`;
  return pending(`\`${until.source}\` ${why}`);
}
