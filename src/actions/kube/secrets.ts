import type { ReadContext } from "../../action.ts";
import type { KubeObject } from "../../kube/object.ts";
import { isRecord } from "../../source/values.ts";

export const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

export const isSecret = ({ kind, apiVersion }: KubeObject): boolean => kind === "Secret" && apiVersion === "v1";

/** These stand in other objects too, such as a caBundle, and an undo that holds one must stay whole. */
const PUBLIC_KEYS = /^(namespace|.*\.crt)$/;

const textsOf = (map: unknown) =>
  Object.entries(isRecord(map) ? map : {}).flatMap(([key, value]) =>
    typeof value === "string" && !PUBLIC_KEYS.test(key) ? [value] : [],
  );

/** Keeps the values of the Secrets among these objects, in both their forms, out of every event. */
export function registerSecrets<T extends KubeObject[]>(objects: T, context: Pick<ReadContext, "secret">): T {
  for (const secret of objects.filter(isSecret)) {
    const values = [
      ...textsOf(secret.data).flatMap((encoded) => [encoded, Buffer.from(encoded, "base64").toString()]),
      ...textsOf(secret.stringData).flatMap((plain) => [plain, Buffer.from(plain).toString("base64")]),
      secret.metadata.annotations?.[LAST_APPLIED] ?? "",
    ];
    // Bootstrap tokens hold flags, and hiding these two words would garble all output.
    for (const value of values) if (!["", "true", "false"].includes(value)) context.secret(value);
  }
  return objects;
}

/** For results that are kept: a Secret without its values. */
export function withoutValues(object: KubeObject): KubeObject {
  const { managedFields: _, ...metadata } = object.metadata;
  if (!isSecret(object)) return { ...object, metadata };
  const { [LAST_APPLIED]: __, ...annotations } = metadata.annotations ?? {};
  return { apiVersion: "v1", kind: "Secret", type: object.type, metadata: { ...metadata, annotations } };
}
