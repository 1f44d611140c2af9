import type { KubeObject } from "../kube/object.ts";
import type { Query } from "../readiness/index.ts";
import * as kinds from "../readiness/kinds.ts";
import { crashOf, type PodContainer, unreadyContainers } from "./containers.ts";
import { outageOf } from "./control-plane.ts";
import type { Evidence, LogRequest } from "./evidence.ts";
import { Graph } from "./graph.ts";
import { familyOf, WORKLOADS } from "./owners.ts";
import { Scene } from "./scene.ts";
import { symptomsOf } from "./symptoms.ts";

/** What to gather. No Secret and no ConfigMap: the kubelet's own message shows that one is missing. */
export const DIAGNOSIS_KINDS: Query[] = [
  kinds.NODES,
  kinds.NAMESPACES,
  kinds.PODS,
  ...WORKLOADS,
  kinds.LEASES,
  kinds.EVENTS,
  kinds.SERVICES,
  kinds.ENDPOINT_SLICES,
  kinds.ENDPOINTS,
  kinds.CLAIMS,
  kinds.STORAGE_CLASSES,
  kinds.BUDGETS,
  kinds.CERTIFICATE_REQUESTS,
  kinds.API_SERVICES,
  kinds.VALIDATING_WEBHOOKS,
  kinds.MUTATING_WEBHOOKS,
  kinds.CLUSTER_VERSIONS,
  kinds.CLUSTER_OPERATORS,
  kinds.POOLS,
  kinds.MACHINE_CONFIGS,
  kinds.KUBELET_CONFIGS,
  kinds.INGRESS_CONTROLLERS,
];

const MOST_LOGS = 24;

function request({ pod, container }: PodContainer, previous: boolean): LogRequest {
  return {
    namespace: pod.metadata.namespace ?? "default",
    pod: pod.metadata.name,
    container: container.name,
    previous,
  };
}

/** The logs worth fetching: those of a control-plane component that is down, and one for each crashing workload. */
export function wantedLogs(evidence: Evidence, { about }: { about?: KubeObject[] } = {}): LogRequest[] {
  const scene = new Scene(evidence, about);
  const graph = new Graph(symptomsOf(scene), scene);
  // Their status may be stale, so it cannot tell which run holds the last words.
  const controlPlane = (["kube-controller-manager", "kube-scheduler"] as const)
    .flatMap((component) => outageOf(component, scene)?.instances ?? [])
    .flatMap((instance) => [request(instance, true), request(instance, false)]);
  const families = new Set<string>();
  const crashes = unreadyContainers(scene)
    .filter(({ pod, container }) => crashOf(container) && graph.has(pod))
    .filter(({ pod, container }) => {
      const family = `${familyOf(pod, scene)} ${container.name}`;
      return !families.has(family) && families.add(family);
    })
    .map((one) => request(one, !one.container.state?.terminated));
  const distinct = new Map([...controlPlane, ...crashes].map((one) => [JSON.stringify(one), one]));
  return [...distinct.values()].slice(0, MOST_LOGS);
}
