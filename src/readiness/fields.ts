import type { KubeObject, OwnerReference } from "../kube/object.ts";

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  observedGeneration?: number;
  lastTransitionTime?: string;
  lastHeartbeatTime?: string;
}

export function specOf<Spec>(object: KubeObject): Partial<Spec> {
  return (object.spec ?? {}) as Partial<Spec>;
}

export function statusOf<Status>(object: KubeObject): Partial<Status> {
  return (object.status ?? {}) as Partial<Status>;
}

export function conditionsOf(object: KubeObject): Condition[] {
  const { conditions } = statusOf<{ conditions: unknown }>(object);
  return Array.isArray(conditions) ? conditions.filter((entry) => typeof entry?.type === "string") : [];
}

/** Some controllers append to the list, so the last of a type counts. */
export function conditionOf(object: KubeObject, type: string): Condition | undefined {
  return conditionsOf(object).findLast((condition) => condition.type === type);
}

/** The condition of this type, if it has this status. */
export function conditionIs(object: KubeObject, type: string, status: "True" | "False"): Condition | undefined {
  const condition = conditionOf(object, type);
  return condition?.status === status ? condition : undefined;
}

export function describeCondition({ type, status, reason, message }: Condition): string {
  return `${type}=${status}${reason ? ` (${reason})` : ""}${message ? `: ${oneLine(message)}` : ""}`;
}

export function controllerOf({ metadata }: KubeObject): OwnerReference | undefined {
  return metadata.ownerReferences?.find((owner) => owner.controller);
}

export function refersTo(reference: OwnerReference | undefined, { kind, metadata }: KubeObject): boolean {
  if (reference?.kind !== kind || reference.name !== metadata.name) return false;
  return !reference.uid || !metadata.uid || reference.uid === metadata.uid;
}

const LONGEST_LINE = 600;

export function oneLine(text: string): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line;
}

/** `a, b, c and 7 more`. */
export function some(names: readonly string[], shown = 3): string {
  const rest = names.length - shown;
  return names.slice(0, shown).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

export function namesOf(objects: readonly KubeObject[]): string {
  return some(objects.map(({ metadata }) => metadata.name));
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function describeAge(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)}h` : `${Math.round(seconds / 86_400)}d`;
}
