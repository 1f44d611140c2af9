import type { KubeObject } from "../kube/object.ts";
import type { Query, Surroundings, Verdict } from "./types.ts";

export { type DeniedRead, ObjectSet } from "./object-set.ts";
export type { Query, Surroundings, Verdict } from "./types.ts";

export function judge(_object: KubeObject, _around: Surroundings): Verdict {
  throw new Error("the readiness rules are not written yet");
}

export function judgeFreshness(_object: KubeObject, _around: Surroundings): Verdict | undefined {
  throw new Error("the readiness rules are not written yet");
}

export function related(_object: KubeObject): Query[] {
  throw new Error("the readiness rules are not written yet");
}
