import type { KubeObject } from "../../kube/object.ts";
import { counted, specOf, statusOf } from "../fields.ts";
import { staleness } from "../freshness.ts";
import { DEPLOYMENTS, NODE_LEASES, PODS, REPLICA_SETS } from "../kinds.ts";
import { awaiting, endedBy, heldBy, pending, type Rule, ready } from "../rule.ts";
import type { Surroundings, Verdict } from "../types.ts";
import { deployment } from "./deployment.ts";

export const ROUTER_NAMESPACE = "openshift-ingress";

export function routerOf({ metadata }: KubeObject, around: Surroundings): KubeObject | undefined {
  return around.list({ ...DEPLOYMENTS, namespace: ROUTER_NAMESPACE, name: `router-${metadata.name}` })?.[0];
}

/** Always pending: the operator rewrites the Deployment, so its missed deadline is not the end. */
function heldByRouter(object: KubeObject, around: Surroundings): Verdict | undefined {
  const router = routerOf(object, around);
  if (!router) return undefined;
  const stale = staleness(router, deployment, around);
  const { verdict, reason } = stale ? pending(stale) : deployment.judge(router, around);
  return verdict === "ready" ? undefined : pending(`${router.metadata.name}: ${reason}`);
}

export const ingressController: Rule = {
  related: () => [
    ...[DEPLOYMENTS, REPLICA_SETS, PODS].map((kind) => ({ ...kind, namespace: ROUTER_NAMESPACE })),
    NODE_LEASES,
  ],
  judge(object, around) {
    const { replicas = 0 } = specOf<{ replicas: number }>(object);
    const { availableReplicas = 0 } = statusOf<{ availableReplicas: number }>(object);
    const routers = `${counted(availableReplicas, "router")} available`;
    return (
      endedBy(object, "Admitted", "False") ??
      heldByRouter(object, around) ??
      heldBy(object, "Degraded", "Progressing") ??
      awaiting(object, "Available") ??
      (availableReplicas < replicas ? pending(`${routers} of ${replicas}`) : ready(routers))
    );
  },
};
