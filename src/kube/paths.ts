import { StepFailed } from "../errors.ts";
import type { KubeObject } from "./object.ts";
import type { Kube, Resource, Selection } from "./types.ts";

export const groupOf = (apiVersion: string): string => apiVersion.slice(0, Math.max(apiVersion.indexOf("/"), 0));

export const versionPath = (apiVersion: string): string =>
  `${apiVersion.includes("/") ? "/apis" : "/api"}/${encodeURI(apiVersion)}`;

/** An empty name would address the whole collection. */
function segment(name: string): string {
  if (["", ".", ".."].includes(name) || name.includes("/")) {
    throw new StepFailed(`${JSON.stringify(name)} cannot be the name of an object or a namespace`);
  }
  return encodeURIComponent(name);
}

/** A selection whose kind and namespace have been worked out. */
export interface Location {
  resource: Resource;
  namespace?: string;
  name?: string;
  selector?: string;
  fieldSelector?: string;
}

export async function locate(kube: Kube, selection: Selection, signal: AbortSignal): Promise<Location> {
  const { name, selector, fieldSelector, scope = name === undefined ? "all" : "context" } = selection;
  const resource = await kube.resource(selection, signal);
  if (!resource.namespaced) return { resource, name, selector, fieldSelector };
  const namespace = selection.namespace ?? (scope === "all" ? undefined : await kube.namespace(signal));
  return { resource, namespace, name, selector, fieldSelector };
}

export function collectionPath({ resource, namespace }: Location): string {
  const scope = namespace === undefined ? "" : `/namespaces/${segment(namespace)}`;
  return `${versionPath(resource.apiVersion)}${scope}/${resource.plural}`;
}

export const objectPath = (location: Location): string => `${collectionPath(location)}/${segment(location.name ?? "")}`;

export function selectorQuery({ name, selector, fieldSelector }: Location): Record<string, string | undefined> {
  const byName = name === undefined ? undefined : `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}`;
  return {
    labelSelector: selector || undefined,
    fieldSelector: [byName, fieldSelector].filter(Boolean).join(",") || undefined,
  };
}

/** "Pod kube-system/etcd-1", or "pods in kube-system". */
export function describeLocation({ resource, namespace, name }: Location): string {
  if (name !== undefined) return `${resource.kind} ${namespace ? `${namespace}/` : ""}${name}`;
  return `${resource.plural}${namespace ? ` in ${namespace}` : ""}`;
}

/** The selection that names this one object. */
export function selectionOf({ apiVersion, kind, metadata }: KubeObject): Selection & { name: string } {
  return { apiVersion, kind, namespace: metadata.namespace || undefined, name: metadata.name };
}
