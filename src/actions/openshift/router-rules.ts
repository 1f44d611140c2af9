import { isLeftOutOfBalancers } from "../../diagnosis/causes/router-load-balancer.ts";
import { selectsNode, untolerated } from "../../diagnosis/placement.ts";
import type { KubeObject } from "../../kube/object.ts";
import { conditionIs, counted, namesOf, some, specOf, statusOf } from "../../readiness/fields.ts";
import type { ObjectSet } from "../../readiness/index.ts";
import { NODES, SERVICES } from "../../readiness/kinds.ts";
import { isControlPlane, isCordoned, type NodeSpec } from "../../readiness/nodes.ts";
import type { PodSpec } from "../../readiness/pods.ts";
import { ROUTER_NAMESPACE, routerOf } from "../../readiness/rules/ingress-controller.ts";

const WORKER = "node-role.kubernetes.io/worker";
const ON_WORKERS = { "kubernetes.io/os": "linux", [WORKER]: "" };
const MASTER_TAINTS = /^node-role\.kubernetes\.io\/(master|control-plane)$/;

interface NodePlacement {
  nodeSelector?: { matchLabels?: Record<string, string> };
  tolerations?: PodSpec["tolerations"];
}

/** What the ingress operator makes of a controller. */
interface Routers {
  replicas: number;
  nodeSelector: Record<string, string>;
  tolerations: NonNullable<PodSpec["tolerations"]>;
}

/** The operator's defaults depend on the cluster's topology, so they are taken from its Deployment where that shows them. */
export function routersOf(
  controller: KubeObject,
  objects: ObjectSet,
  change: { replicas?: number; placement?: NodePlacement },
): Routers {
  const { replicas, nodePlacement } = specOf<{ replicas: number; nodePlacement: NodePlacement }>(controller);
  const router = routerOf(controller, objects);
  const deployed = router && specOf<{ replicas: number; template: { spec: PodSpec } }>(router);
  const placement = change.placement ?? nodePlacement;
  const usual = nodePlacement ? undefined : deployed?.template?.spec;
  const selector = placement?.nodeSelector;
  return {
    replicas: change.replicas ?? replicas ?? deployed?.replicas ?? 2,
    nodeSelector: selector ? (selector.matchLabels ?? {}) : (usual?.nodeSelector ?? ON_WORKERS),
    tolerations: placement?.tolerations ?? usual?.tolerations ?? [],
  };
}

/** A node as the machine config operator leaves it once masters are schedulable. */
export function asSchedulable(node: KubeObject): KubeObject {
  if (!isControlPlane(node)) return node;
  const spec = specOf<NodeSpec>(node);
  return {
    ...node,
    metadata: { ...node.metadata, labels: { ...node.metadata.labels, [WORKER]: "" } },
    spec: { ...spec, taints: spec.taints?.filter(({ key }) => !MASTER_TAINTS.test(key)) },
  };
}

/** Why this node takes no router; undefined if it does. */
export function obstacleOn(node: KubeObject, { nodeSelector, tolerations }: Routers): string | undefined {
  const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "router" }, spec: { nodeSelector, tolerations } };
  const [taint] = untolerated(pod, node);
  if (!selectsNode(pod, node)) return "outside the routers' node selector";
  if (isCordoned(node)) return "cordoned";
  if (!conditionIs(node, "Ready", "True")) return "not Ready";
  return taint && `tainted ${taint.key}`;
}

/** Anti-affinity, or on the host's network its ports, allows one router a node. */
export function shortage(nodes: readonly KubeObject[], routers: Routers): string | undefined {
  const byObstacle = new Map<string | undefined, string[]>();
  for (const node of nodes) {
    const obstacle = obstacleOn(node, routers);
    const names = byObstacle.get(obstacle) ?? [];
    names.push(node.metadata.name);
    byObstacle.set(obstacle, names);
  }
  const room = byObstacle.get(undefined) ?? [];
  if (room.length >= routers.replicas) return undefined;
  const others = [...byObstacle].flatMap(([obstacle, names]) => (obstacle ? `${some(names)}: ${obstacle}` : []));
  const noCompute = nodes.every(isControlPlane) ? "there is no compute node, and " : "";
  const fault =
    room.length === 0
      ? `${noCompute}no node can take a router`
      : `only ${some(room)} can take a router, one a node, and ${counted(routers.replicas, "router")} are wanted`;
  return others.length > 0 ? `${fault} (${others.join("; ")})` : fault;
}

/** Why a cloud load balancer would send no traffic to routers on these nodes; undefined if it would, or there is none. */
export function unreached(
  controller: KubeObject,
  hosts: readonly KubeObject[],
  objects: ObjectSet,
  reachesMasters: boolean,
): string | undefined {
  type Published = { endpointPublishingStrategy: { type: string } };
  const strategy =
    statusOf<Published>(controller).endpointPublishingStrategy ??
    specOf<Published>(controller).endpointPublishingStrategy;
  const [service] = objects.held({
    ...SERVICES,
    namespace: ROUTER_NAMESPACE,
    name: `router-${controller.metadata.name}`,
  });
  const { type, externalTrafficPolicy } = service ? specOf<Record<string, string>>(service) : {};
  if (hosts.length === 0 || (strategy?.type !== "LoadBalancerService" && type !== "LoadBalancer")) return undefined;
  const targets = externalTrafficPolicy === "Cluster" ? objects.held(NODES) : hosts;
  const listed = targets.filter((node) => !isLeftOutOfBalancers(node));
  if (listed.some((node) => reachesMasters || !isControlPlane(node))) return undefined;
  const cure = "Add a compute node, or publish the routers with HostNetwork behind a load balancer of your own";
  return listed.length === 0
    ? `the cloud load balancer leaves out ${namesOf(hosts)}, so no traffic would reach routers there. ${cure}.`
    : `a cloud load balancer may leave out the masters ${namesOf(hosts)}, and then no traffic reaches routers there. ${cure}. If yours does reach masters, set load_balancer_reaches_masters=true.`;
}
