import { objectName } from "../../kube/object.ts";
import { endpointTrouble } from "../../readiness/backends.ts";
import { PODS, SERVICES } from "../../readiness/kinds.ts";
import { isActive } from "../../readiness/pods.ts";
import { selectorOf, wantedReplicas } from "../../readiness/workloads.ts";
import { kubectl } from "../commands.ts";
import { unmetNeeds, workloadsBehind } from "../dependencies.ts";
import type { Cause } from "../lead.ts";

export const serviceWithoutEndpoints: Cause = (scene) =>
  scene.unready(SERVICES).flatMap((service) => {
    const { name, namespace = "default" } = service.metadata;
    const selector = selectorOf(service);
    const trouble = endpointTrouble({ namespace, name }, service, scene.objects);
    const pods = selector ? scene.objects.list({ ...PODS, namespace, selector })?.filter(isActive) : [];
    // With pods or a workload that is trying to make them, the cause lies there.
    if (!trouble || pods?.length !== 0 || unmetNeeds(service, scene).length > 0) return [];
    const stopped = workloadsBehind(service, scene).find((workload) => wantedReplicas(workload) === 0);
    const unmatched = selector
      ? `no pod in ${namespace} has the labels ${selector}`
      : "it has no selector, and nobody has given it endpoints";
    const why = stopped ? `${objectName(stopped)} is scaled to zero` : unmatched;
    return {
      cause: "service-without-endpoints",
      key: objectName(service),
      subjects: [service],
      tell: () => ({
        summary: `${objectName(service)} has no endpoints: ${why}.`,
        chain: [why],
        evidence: [],
        fix: stopped ? kubectl("scale", stopped, "--replicas=1") : kubectl("edit", service),
      }),
    };
  });
