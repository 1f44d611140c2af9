import type { ObjectSet } from "../readiness/index.ts";

export interface LogRequest {
  namespace: string;
  pod: string;
  container: string;
  /** The run before the current one: `kubectl logs --previous`. */
  previous: boolean;
}

export interface ContainerLog extends LogRequest {
  /** The last lines. */
  text: string;
}

/** What HOST_PROBE printed on a host, or why it could not be run there. */
export type HostProbe = { output: string } | { error: string };

/** All that a diagnosis reads. */
export interface Evidence {
  /** The objects, with the reads that were denied and the cluster's clock. */
  objects: ObjectSet;
  logs?: ContainerLog[];
  /** By inventory name. */
  hosts?: Record<string, HostProbe>;
  /** Why the API could not be asked at all. */
  apiError?: string;
}
