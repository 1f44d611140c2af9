import type { KubeObject } from "../kube/object.ts";
import type { ServiceReference } from "../readiness/backends.ts";
import { conditionIs, conditionOf, specOf } from "../readiness/fields.ts";
import * as kinds from "../readiness/kinds.ts";
import { silenceOf } from "../readiness/leases.ts";
import { ObjectIndex } from "../readiness/object-index.ts";
import { isActive, type PodSpec } from "../readiness/pods.ts";
import { backendOf } from "../readiness/rules/api-service.ts";
import { routerOf } from "../readiness/rules/ingress-controller.ts";
import { poolsOf } from "../readiness/rules/kubelet-config.ts";
import { nodesOf, type PoolSpec, selects } from "../readiness/rules/machine-config-pool.ts";
import { webhooksOf } from "../readiness/rules/webhook.ts";
import type { Query } from "../readiness/types.ts";
import { podsOf, selectorOf, type WorkloadSpec } from "../readiness/workloads.ts";
import { ownerOf, WORKLOADS } from "./owners.ts";
import { intendedNode, roomFor, unplaced } from "./placement.ts";
import type { Scene } from "./scene.ts";

type Needs = (object: KubeObject, scene: Scene) => readonly (KubeObject | undefined)[];

const NETWORK_PLUGIN = /cni|flannel|calico|cilium|canal|weave|antrea|kube-router|multus|ovn|sdn|^sync-/;

/** The kubelet's complaint, if the node is alive and lacks only its pod network. */
export function networkTrouble(node: KubeObject, scene: Scene): string | undefined {
  if (silenceOf(node.metadata.name, scene.objects)) return undefined;
  const message = conditionIs(node, "Ready", "False")?.message;
  if (message && /NetworkPluginNotReady|NetworkReady=false/.test(message)) return message;
  const unavailable = conditionIs(node, "Ready", "True") && conditionIs(node, "NetworkUnavailable", "True");
  return unavailable && (unavailable.message ?? "NetworkUnavailable=True");
}

export const isNetworkPod = (pod: KubeObject) =>
  specOf<PodSpec>(pod).hostNetwork && NETWORK_PLUGIN.test(pod.metadata.name);

const ofNode: Needs = (node, scene) => {
  if (!networkTrouble(node, scene)) return [];
  const byNode = scene.remember("network pods", () => {
    const pods = scene.unready(kinds.PODS).filter((pod) => isNetworkPod(pod) && isActive(pod));
    return new Map(pods.map((pod) => [intendedNode(pod), pod]));
  });
  return [byNode.get(node.metadata.name)];
};

const ofPod: Needs = (pod, scene) => {
  const { nodeName, hostNetwork, volumes } = specOf<PodSpec>(pod);
  const obstacle = unplaced(pod)?.obstacle;
  const wanted = obstacle === "nodes" ? roomFor(pod, scene)?.broken : undefined;
  const node = nodeName ? scene.find(kinds.NODES, undefined, nodeName) : wanted;
  const needsNode = node && !(hostNetwork && networkTrouble(node, scene));
  // A claim that waits for its first consumer is not what keeps the pod from a node.
  const claims = (obstacle === "volume" && volumes?.flatMap((one) => one.persistentVolumeClaim?.claimName ?? [])) || [];
  return [
    needsNode ? node : undefined,
    ...claims.map((name) => scene.find(kinds.CLAIMS, pod.metadata.namespace, name)),
  ];
};

function selectedPods(object: KubeObject, scene: Scene): readonly KubeObject[] {
  const selector = selectorOf(object);
  return selector ? scene.objects.held({ ...kinds.beside(object, kinds.PODS), selector }) : [];
}

/** The workloads whose pods a Service would select, whether or not those pods exist. */
export function workloadsBehind(service: KubeObject, scene: Scene): KubeObject[] {
  const templates = scene.remember("templates", () => {
    const index = new ObjectIndex();
    for (const workload of scene.all(...WORKLOADS).filter((one) => !ownerOf(one, scene))) {
      const { namespace, name } = workload.metadata;
      const labels = specOf<WorkloadSpec>(workload).template?.metadata?.labels;
      index.set({ ...workload, workload, metadata: { namespace, name: `${workload.kind}/${name}`, labels } });
    }
    return index;
  });
  const selector = selectorOf(service);
  const found = selector ? templates.find({ ...kinds.beside(service, kinds.PODS), selector }) : [];
  return found.map(({ workload }) => workload as KubeObject);
}

export function serviceOf(reference: ServiceReference | undefined, scene: Scene): KubeObject | undefined {
  return reference && scene.find(kinds.SERVICES, reference.namespace, reference.name);
}

/** The APIServices that a message names, as in `metrics.k8s.io/v1beta1: stale GroupVersion discovery`. */
export function apiServicesNamed(message: string): string[] {
  const named = [...message.matchAll(/([a-z0-9][a-z0-9.-]{0,252})\/(v\d+(?:(?:alpha|beta)\d+)?)\b/g)];
  return [
    ...new Set(named.filter(([, group]) => group?.includes(".")).map(([, group, version]) => `${version}.${group}`)),
  ];
}

const ofNamespace: Needs = (namespace, scene) => {
  const message = conditionIs(namespace, "NamespaceDeletionDiscoveryFailure", "True")?.message ?? "";
  return apiServicesNamed(message).map((name) => scene.find(kinds.API_SERVICES, undefined, name));
};

const ofOperator: Needs = (operator, scene) => {
  const { name } = operator.metadata;
  const controllers = name === "ingress" ? scene.unready(kinds.INGRESS_CONTROLLERS) : [];
  if (controllers.length > 0) return controllers;
  if (name === "machine-config") return scene.all(kinds.POOLS);
  const nodes = [...(conditionOf(operator, "Degraded")?.message ?? "").matchAll(/node "([^"]+)" not ready/g)];
  return [
    ...nodes.map(([, node = ""]) => scene.find(kinds.NODES, undefined, node)),
    ...[`openshift-${name}`, `openshift-${name}-operator`].flatMap((namespace) => workloadsIn(namespace, scene)),
  ];
};

function workloadsIn(namespace: string, scene: Scene): KubeObject[] {
  return [kinds.DEPLOYMENTS, kinds.DAEMON_SETS, kinds.STATEFUL_SETS].flatMap((kind) =>
    scene.objects.held({ ...kind, namespace }),
  );
}

const ofWebhooks: Needs = (object, scene) =>
  webhooksOf(object).map(({ clientConfig }) => serviceOf(clientConfig?.service, scene));

const NEEDS: [Query, Needs][] = [
  ...WORKLOADS.map((kind): [Query, Needs] => [kind, (workload, scene) => podsOf(workload, scene.objects) ?? []]),
  [kinds.JOBS, selectedPods],
  [kinds.PODS, ofPod],
  [kinds.NODES, ofNode],
  [kinds.BUDGETS, (budget, scene) => selectedPods(budget, scene).filter(isActive)],
  [
    kinds.SERVICES,
    (service, scene) => [...workloadsBehind(service, scene), ...selectedPods(service, scene).filter(isActive)],
  ],
  [kinds.API_SERVICES, (object, scene) => [serviceOf(backendOf(object), scene)]],
  [kinds.VALIDATING_WEBHOOKS, ofWebhooks],
  [kinds.MUTATING_WEBHOOKS, ofWebhooks],
  [kinds.NAMESPACES, ofNamespace],
  [kinds.INGRESS_CONTROLLERS, (object, scene) => [routerOf(object, scene.objects)]],
  [kinds.CLUSTER_OPERATORS, ofOperator],
  [kinds.CLUSTER_VERSIONS, (_, scene) => scene.all(kinds.CLUSTER_OPERATORS, kinds.POOLS)],
  // A degraded pool names its own cause; a node that is rebooting meanwhile is not it.
  [kinds.POOLS, (pool, scene) => (conditionIs(pool, "Degraded", "True") ? [] : nodesOf(pool, scene.objects))],
  [kinds.KUBELET_CONFIGS, (object, scene) => poolsOf(object, scene.objects) ?? []],
  [
    kinds.MACHINE_CONFIGS,
    (object, scene) =>
      scene.all(kinds.POOLS).filter((pool) => selects(specOf<PoolSpec>(pool).machineConfigSelector, object)),
  ],
];

const NEEDS_BY_KIND = new Map(NEEDS.map(([kind, needs]) => [kinds.kindKey(kind), needs]));

/** What this object needs and does not get. */
export function unmetNeeds(object: KubeObject, scene: Scene): KubeObject[] {
  const needs = NEEDS_BY_KIND.get(kinds.kindKey(kinds.kindOf(object)))?.(object, scene) ?? [];
  return needs.flatMap((need) => (need && !scene.isReady(need) ? [need] : []));
}
