import type { KubeObject } from "../kube/object.ts";
import { specOf } from "../readiness/fields.ts";
import { ObjectSet, type Query } from "../readiness/index.ts";
import { isKind, kindKey, kindOf, LEASES, PODS } from "../readiness/kinds.ts";
import type { LeaseSpec } from "../readiness/leases.ts";

export interface SavedFile {
  objects: KubeObject[];
  /** It holds a PodList, as dumps do for every namespace that they cover, even an empty one. */
  listsPods: boolean;
}

const SIGNS_OF_COVERAGE = new Set(["Pod", "Service", "Deployment", "StatefulSet", "DaemonSet"]);

/**
 * A time that the cluster's clock had reached before any lease was saved. Each file was written no
 * earlier than its newest renewal, so a lease that had run out by the earliest of those truly had.
 */
function clockOf(files: readonly SavedFile[]): number | undefined {
  const newest = files.flatMap(({ objects }) => {
    const renewals = objects
      .filter((object) => isKind(object, LEASES))
      .map((lease) => Date.parse(specOf<LeaseSpec>(lease).renewTime ?? ""));
    const known = renewals.filter(Number.isFinite);
    return known.length > 0 ? [known.reduce((a, b) => Math.max(a, b))] : [];
  });
  return newest.length > 0 ? newest.reduce((a, b) => Math.min(a, b)) : undefined;
}

/**
 * Files do not say what was asked for. A kind counts as read where it occurs; if it occurs in several
 * namespaces, also in the others whose workloads were saved. Elsewhere "none" is never concluded.
 */
export function savedSet(files: readonly SavedFile[]): ObjectSet {
  const set = new ObjectSet([], clockOf(files));
  const covered = new Set<string | undefined>();
  const kinds = new Map<string, { kind: Query; namespaces: Set<string | undefined> }>();
  for (const object of files.flatMap(({ objects }) => objects)) {
    set.set(object);
    const kind = kindOf(object);
    const seen = kinds.get(kindKey(kind)) ?? { kind, namespaces: new Set() };
    kinds.set(kindKey(kind), seen);
    seen.namespaces.add(object.metadata.namespace);
    if (SIGNS_OF_COVERAGE.has(object.kind)) covered.add(object.metadata.namespace);
  }
  covered.delete(undefined);
  for (const { kind, namespaces } of kinds.values()) {
    for (const namespace of namespaces.size > 1 ? [...namespaces, ...covered] : namespaces)
      set.markRead({ ...kind, namespace });
  }
  if (files.some(({ listsPods }) => listsPods)) for (const namespace of covered) set.markRead({ ...PODS, namespace });
  return set;
}
