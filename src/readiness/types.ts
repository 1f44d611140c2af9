import type { KubeObject } from "../kube/object.ts";

/** `failed` ends a wait at once; `pending` and `unknown` keep waiting. */
export interface Verdict {
  verdict: "ready" | "pending" | "failed" | "unknown";
  reason: string;
}

/** Objects of one kind that a rule needs beside the one it judges. */
export interface Query {
  kind: string;
  /** The API group; "" is the core group. */
  group: string;
  namespace?: string;
  name?: string;
  selector?: string;
}

/** What is known of the cluster around an object. The pure rules read nothing else. */
export interface Surroundings {
  /** Undefined when these objects were not read, which is not the same as none. */
  list(query: Query): readonly KubeObject[] | undefined;
  /** Milliseconds by the cluster's own clock; undefined for saved objects. */
  now?: number;
}
