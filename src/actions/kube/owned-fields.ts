import { isDeepStrictEqual as isEqual } from "node:util";
import { FIELD_MANAGER } from "../../kube/api.ts";
import type { KubeObject } from "../../kube/object.ts";
import { isRecord } from "../../source/values.ts";

type Fields = Record<string, unknown>;

/** A key that the manifest leaves out, such as a port's protocol, was filled in by the server. */
const hasKey = (item: unknown, key: Fields) =>
  isRecord(item) && Object.entries(key).every(([name, value]) => item[name] === undefined || item[name] === value);

/** `owned` is the FieldsV1 tree: "f:NAME" for a field, "k:JSON" for an item of a keyed list, and empty for a leaf. */
function matches(wanted: unknown, live: unknown, owned: unknown): boolean {
  if (!isRecord(owned)) return false;
  const paths = Object.keys(owned).filter((path) => path !== ".");
  if (paths.length === 0 || paths[0]?.startsWith("v:")) {
    return isEqual(wanted, live) && (paths.length === 0 || (Array.isArray(wanted) && wanted.length === paths.length));
  }
  if (isRecord(wanted) && isRecord(live)) {
    const keys = Object.keys(wanted);
    return keys.length === paths.length && keys.every((key) => matches(wanted[key], live[key], owned[`f:${key}`]));
  }
  if (!Array.isArray(wanted) || !Array.isArray(live)) return false;
  if (wanted.length !== paths.length || wanted.length !== live.length) return false;
  return wanted.every((item, index) => {
    const path = paths.find((entry) => entry.startsWith("k:") && hasKey(live[index], JSON.parse(entry.slice(2))));
    return path !== undefined && matches(item, live[index], owned[path]);
  });
}

/**
 * True if applying surely changes nothing: we own exactly the manifest's fields, and they have its values.
 * False proves nothing, and the server is asked.
 */
export function isApplied(wanted: KubeObject, live: KubeObject): boolean {
  const entry = (live.metadata.managedFields ?? [])
    .filter(isRecord)
    .find(({ manager, operation, subresource }) => manager === FIELD_MANAGER && operation === "Apply" && !subresource);
  const { apiVersion: _, kind: __, metadata, ...content } = wanted;
  const { name: _name, namespace: _namespace, ...rest } = metadata;
  const fields = Object.keys(rest).length > 0 ? { ...content, metadata: rest } : content;
  if (!entry) return Object.keys(fields).length === 0;
  return entry.apiVersion === wanted.apiVersion && matches(fields, live, entry.fieldsV1);
}
