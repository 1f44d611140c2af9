import { isRecord } from "../source/values.ts";
import { ApiError, bodyOf, NotServed } from "./errors.ts";
import type { KubeObject } from "./object.ts";
import { collectionPath, describeLocation, type Location, objectPath, selectorQuery } from "./paths.ts";
import type { ApiResponse, Kube, ListOptions, Resource } from "./types.ts";

const PAGE_SIZE = "1000";

interface Page {
  metadata?: { resourceVersion?: string; continue?: string };
  items?: KubeObject[] | null;
}

export interface Listing {
  objects: KubeObject[];
  resourceVersion?: string;
}

/** Items of a list come without their kind. */
export function complete(item: KubeObject, { apiVersion, kind }: Resource, options: ListOptions = {}): KubeObject {
  const { managedFields: _, ...metadata } = item.metadata;
  return Object.assign({ apiVersion, kind }, item, options.managedFields ? {} : { metadata });
}

/** The API server names the object that it lacks. A bare 404 is about the path. */
export const isMissingObject = ({ status, body }: ApiResponse): boolean =>
  status === 404 && isRecord(body) && isRecord(body.details) && Boolean(body.details.name);

/** One state of the cluster, read a page at a time. */
export async function listAll(
  kube: Pick<Kube, "request">,
  location: Location,
  signal: AbortSignal,
  options: ListOptions = {},
): Promise<Listing> {
  const path = collectionPath(location);
  const doing = `list ${describeLocation(location)}`;
  const objects: KubeObject[] = [];
  let page: Page = {};
  do {
    const query = { ...selectorQuery(location), limit: PAGE_SIZE, continue: page.metadata?.continue };
    const response = await kube.request({ path, query, signal });
    if (response.status === 404) throw new NotServed(location.resource);
    page = bodyOf<Page>(response, doing);
    if (typeof page !== "object" || page?.items === undefined) {
      throw new ApiError(`cannot ${doing}: the answer is not a list`, { status: 502, heals: true });
    }
    for (const item of page.items ?? []) objects.push(complete(item, location.resource, options));
  } while (page.metadata?.continue);
  return { objects, resourceVersion: page.metadata?.resourceVersion };
}

/** A lone name is read directly, which is quicker and needs no right to list. */
export async function readObjects(
  kube: Pick<Kube, "request">,
  location: Location,
  signal: AbortSignal,
  options?: ListOptions,
): Promise<KubeObject[]> {
  const isAnywhere = location.resource.namespaced && location.namespace === undefined;
  if (location.name === undefined || isAnywhere || location.selector || location.fieldSelector) {
    return (await listAll(kube, location, signal, options)).objects;
  }
  const response = await kube.request({ path: objectPath(location), signal });
  if (isMissingObject(response)) return [];
  if (response.status === 404) throw new NotServed(location.resource);
  return [complete(bodyOf(response, `read ${describeLocation(location)}`), location.resource, options)];
}
