import type { KubeObject } from "../../kube/object.ts";
import { namesOf, specOf, statusOf } from "../../readiness/fields.ts";
import { CLUSTER_OPERATORS, INGRESS_CONTROLLERS, NODES, PODS, SERVICES } from "../../readiness/kinds.ts";
import { isControlPlane, type NodeStatus } from "../../readiness/nodes.ts";
import type { PodSpec } from "../../readiness/pods.ts";
import { ROUTER_NAMESPACE } from "../../readiness/rules/ingress-controller.ts";
import { selectorOf } from "../../readiness/workloads.ts";
import { command } from "../commands.ts";
import type { Cause } from "../lead.ts";

const EXCLUDED = "node.kubernetes.io/exclude-from-external-load-balancers";

const ADD_COMPUTE_NODES = "oc -n openshift-machine-api scale machineset/MACHINESET --replicas=COUNT";

const isLabelled = ({ metadata }: KubeObject) => metadata.labels?.[EXCLUDED] !== undefined;

/** Until 1.21 the service controller left out every node with the master role. Since then it goes by the label. */
function isOldMaster(node: KubeObject): boolean {
  const version = statusOf<NodeStatus>(node).nodeInfo?.kubeletVersion ?? "";
  return isControlPlane(node) && Number(/^v1\.(\d+)/.exec(version)?.[1]) < 21;
}

export const isLeftOutOfBalancers = (node: KubeObject): boolean => isLabelled(node) || isOldMaster(node);

export const routerLoadBalancer: Cause = (scene) =>
  scene.objects.held({ ...SERVICES, namespace: ROUTER_NAMESPACE }).flatMap((service) => {
    const { type, externalTrafficPolicy } = specOf<{ type: string; externalTrafficPolicy: string }>(service);
    const selector = selectorOf(service);
    if (type !== "LoadBalancer" || !selector) return [];
    const routers = scene.objects
      .held({ ...PODS, namespace: ROUTER_NAMESPACE, selector })
      .filter((pod) => scene.isReady(pod));
    const hosts = routers.flatMap((pod) => scene.find(NODES, undefined, specOf<PodSpec>(pod).nodeName ?? "") ?? []);
    const targets = externalTrafficPolicy === "Local" ? hosts : scene.all(NODES);
    const users = [
      ...scene.objects.held({ ...INGRESS_CONTROLLERS, name: service.metadata.name.replace(/^router-/, "") }),
      ...scene.objects.held({ ...CLUSTER_OPERATORS, name: "ingress" }),
    ];
    const isCertain = targets.every(isLeftOutOfBalancers);
    const isLikely =
      targets.every(isControlPlane) &&
      users.some((one) => /canary|load ?balancer/i.test(scene.verdict(one).reason) && !scene.isReady(one));
    if (hosts.length === 0 || !(isCertain || isLikely)) return [];
    const labelled = [...new Set(hosts)].filter(isLabelled).map(({ metadata }) => metadata.name);
    return {
      cause: "router-load-balancer",
      key: service.metadata.name,
      subjects: [service, ...users],
      root: true,
      tell: () => ({
        summary: `The routers run only on ${namesOf(hosts)}, which the cloud load balancer of Service ${service.metadata.name} ${isCertain ? "leaves out" : "most likely leaves out as masters"}, so no traffic reaches them.`,
        chain: [
          `the routers are ready, on ${namesOf(hosts)}`,
          `a load balancer leaves out nodes labelled ${EXCLUDED}, and on older clusters all masters`,
        ],
        evidence: [
          "Add a compute node for the routers, or publish them with HostNetwork behind a load balancer of your own.",
        ],
        fix: labelled.length > 0 ? command("oc", "label", "node", ...labelled, `${EXCLUDED}-`) : ADD_COMPUTE_NODES,
      }),
    };
  });
