import type { ObjectMeta } from "../kube/object.ts";
import type { ObjectSet } from "../readiness/index.ts";
import { EVENTS } from "../readiness/kinds.ts";

interface Reference {
  kind?: string;
  namespace?: string;
  name?: string;
  uid?: string;
}

/** The core and the events.k8s.io forms together. */
interface EventFields {
  involvedObject?: Reference;
  regarding?: Reference;
  reason?: string;
  message?: string;
  note?: string;
  lastTimestamp?: string;
  eventTime?: string;
  series?: { lastObservedTime?: string };
  metadata: ObjectMeta;
}

export interface ClusterEvent {
  reason: string;
  message: string;
  time: string;
  isAbout(metadata: ObjectMeta): boolean;
}

export function eventsByObject(objects: ObjectSet): Map<string, ClusterEvent[]> {
  const index = new Map<string, ClusterEvent[]>();
  for (const event of objects.held(EVENTS) as readonly EventFields[]) {
    const { kind, namespace, name, uid } = event.involvedObject ?? event.regarding ?? {};
    const key = `${kind} ${namespace ?? ""}/${name}`;
    const events = index.get(key) ?? [];
    index.set(key, events);
    events.push({
      reason: event.reason ?? "",
      message: event.message ?? event.note ?? "",
      time:
        event.series?.lastObservedTime ??
        event.lastTimestamp ??
        event.eventTime ??
        event.metadata.creationTimestamp ??
        "",
      // A kubelet names its node by name, and a static pod by the hash of its manifest.
      isAbout: (metadata) =>
        !uid ||
        !metadata.uid ||
        [metadata.uid, metadata.name, metadata.annotations?.["kubernetes.io/config.hash"]].includes(uid),
    });
  }
  for (const events of index.values()) events.sort((a, b) => b.time.localeCompare(a.time));
  return index;
}
