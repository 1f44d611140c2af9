import { isDeepStrictEqual as isEqual } from "node:util";
import { stringify } from "yaml";
import { unifiedDiff } from "../../diff.ts";
import { sha256 } from "../../kube/authority.ts";
import { type KubeObject, objectName } from "../../kube/object.ts";
import { isRecord } from "../../source/values.ts";
import { mergePatch } from "./fragments.ts";
import { isSecret, LAST_APPLIED } from "./secrets.ts";

const SERVER_FIELDS = ["managedFields", "resourceVersion", "generation", "uid", "creationTimestamp", "selfLink"];

/** One object before and after a change; a missing side is a creation or a deletion. */
export interface Revision {
  before?: KubeObject;
  after?: KubeObject;
}

const without = (map: object, keys: string[]) =>
  Object.fromEntries(Object.entries(map).filter(([key]) => !keys.includes(key)));

export function withoutServerFields(object: KubeObject): KubeObject {
  return { ...object, metadata: { ...without(object.metadata, SERVER_FIELDS), name: object.metadata.name } };
}

/** Without what the server and the controllers write by themselves. */
export function withoutNoise(object: KubeObject, keepStatus = false): KubeObject {
  const { status, ...rest } = withoutServerFields(object);
  const { annotations = {}, ...metadata } = rest.metadata;
  const own = without(annotations, [LAST_APPLIED]);
  return {
    ...rest,
    metadata: Object.keys(own).length > 0 ? { ...metadata, annotations: own } : metadata,
    ...(keepStatus && status !== undefined && { status }),
  };
}

function masked(object: KubeObject, other: KubeObject | undefined, mark: string): KubeObject {
  if (!isSecret(object)) return object;
  const result = { ...object };
  for (const field of ["data", "stringData"]) {
    const [values, others] = [object[field], other?.[field]];
    if (!isRecord(values)) continue;
    const differs = (key: string) => isRecord(others) && key in others && !isEqual(others[key], values[key]);
    result[field] = Object.fromEntries(Object.keys(values).map((key) => [key, differs(key) ? mark : "(hidden)"]));
  }
  return result;
}

export async function diffRevisions(revisions: Revision[]): Promise<string> {
  const text = (object?: KubeObject) => object && stringify(object, { lineWidth: 0, sortMapEntries: true });
  const diffs = revisions.map(async ({ before, after }) => {
    const old = text(before && masked(before, after, "(hidden, old)"));
    const fresh = text(after && masked(after, before, "(hidden, new)"));
    const either = after ?? before;
    return either ? unifiedDiff(objectName(either), old, fresh) : "";
  });
  return (await Promise.all(diffs)).join("");
}

/**
 * A digest of the values that will be overwritten. A Secret is known by its version instead,
 * since a digest of a weak password would give it away.
 */
export function basisOf(changes: (Revision & { live?: KubeObject })[]): string {
  const parts = changes.map(({ live, before, after }) => {
    if (!live || !before) return null;
    if (isSecret(live)) return [objectName(live), live.metadata.resourceVersion];
    return [objectName(live), after ? mergePatch(after, before) : before];
  });
  return sha256(JSON.stringify(parts));
}
