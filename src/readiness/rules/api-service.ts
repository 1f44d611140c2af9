import type { KubeObject } from "../../kube/object.ts";
import { backendQueries, backendTrouble, type ServiceReference } from "../backends.ts";
import { conditionIs, specOf } from "../fields.ts";
import { awaiting, type Rule, ready } from "../rule.ts";

/** Undefined for a Local APIService, which the API server serves itself. */
export function backendOf(object: KubeObject): ServiceReference | undefined {
  return specOf<{ service: ServiceReference | null }>(object).service ?? undefined;
}

export const apiService: Rule = {
  related(object) {
    const backend = backendOf(object);
    return backend ? backendQueries(backend.namespace) : [];
  },
  stale(object, around) {
    const backend = backendOf(object);
    if (!backend || !conditionIs(object, "Available", "True")) return undefined;
    const trouble = backendTrouble(backend, around);
    return trouble && `it says Available, but Service ${backend.namespace}/${backend.name} ${trouble}`;
  },
  judge: (object) => awaiting(object, "Available") ?? ready("Available"),
};
