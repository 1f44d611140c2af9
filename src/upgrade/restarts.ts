import { COMPONENTS } from "../control-plane/types.ts";

/**
 * What must restart when these components do, in the order in which they start. The controller manager and the
 * scheduler always do. They read their renewed certificates only at a start. And one that has led through its API
 * server's restart may look healthy, only to exit seconds later for the lease that it could not renew.
 */
export function restartsWith(changed: string[], present: string[]): string[] {
  if (changed.length === 0) return [];
  const follows = (name: string) => name !== "etcd" && (name !== "kube-apiserver" || changed.includes("etcd"));
  return COMPONENTS.filter((name) => changed.includes(name) || (present.includes(name) && follows(name)));
}
