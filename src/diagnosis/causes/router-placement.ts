import type { KubeObject } from "../../kube/object.ts";
import { conditionIs, counted, namesOf, specOf } from "../../readiness/fields.ts";
import { CLUSTER_OPERATORS, INGRESS_CONTROLLERS, NODES, PODS } from "../../readiness/kinds.ts";
import { isControlPlane, type NodeSpec } from "../../readiness/nodes.ts";
import { ROUTER_NAMESPACE } from "../../readiness/rules/ingress-controller.ts";
import { command } from "../commands.ts";
import type { Cause, Lead } from "../lead.ts";
import { workloadOf } from "../owners.ts";
import { roomFor, type Unplaced, unplacedPods } from "../placement.ts";
import type { Scene } from "../scene.ts";

export const ROUTER_LABEL = "ingresscontroller.operator.openshift.io/deployment-ingresscontroller";

const CAVEAT =
  "A cloud load balancer may leave masters out, and then never reaches routers there. Behind one, add compute nodes instead.";

const ocPatch = (target: string[], spec: unknown) =>
  command("oc", "patch", ...target, "--type=merge", "-p", JSON.stringify({ spec }));

function controllerName(pod: KubeObject, scene: Scene): string | undefined {
  if (pod.metadata.namespace !== ROUTER_NAMESPACE) return undefined;
  return pod.metadata.labels?.[ROUTER_LABEL] ?? /^router-(.+)/.exec(workloadOf(pod, scene).metadata.name)?.[1];
}

function noComputeNodes(name: string, subject: KubeObject, evidence: string[], scene: Scene): Lead {
  return {
    cause: "router-no-compute-nodes",
    key: name,
    subjects: [subject],
    root: true,
    tell: () => ({
      summary: `The routers of IngressController ${name} have nowhere to run: there is no compute (worker) node, and they do not tolerate the masters' taint.`,
      chain: [
        "router pods run only on worker nodes, and do not tolerate the masters' taint",
        `the only nodes are masters: ${namesOf(scene.all(NODES))}`,
      ],
      evidence: [...evidence, CAVEAT],
      fix: ocPatch(["schedulers.config.openshift.io/cluster"], { mastersSchedulable: true }),
    }),
  };
}

function tooFewNodes(name: string, { pod, obstacle, message }: Unplaced, nodes: KubeObject[]): Lead {
  const rule = obstacle === "ports" ? "a host port" : "anti-affinity";
  return {
    cause: "router-too-few-nodes",
    key: name,
    subjects: [pod],
    tell: () => ({
      summary: `IngressController ${name} has more routers than its ${counted(nodes.length, "compute node")} can hold: ${rule} allows one router a node.`,
      chain: [`${rule} keeps two routers off one node`, `routers may run only on ${namesOf(nodes)}`],
      evidence: [
        `scheduler: ${message}`,
        "Another compute node, or schedulable masters, keeps the spare router.",
        CAVEAT,
      ],
      fix: ocPatch(["-n", "openshift-ingress-operator", `ingresscontroller/${name}`], { replicas: nodes.length }),
    }),
  };
}

function hasOnlyTaintedMasters(scene: Scene): boolean {
  const nodes = scene.objects.list(NODES) ?? [];
  const isTainted = (node: KubeObject) =>
    specOf<NodeSpec>(node).taints?.some(({ key }) => key.startsWith("node-role."));
  const isWorker = ({ metadata }: KubeObject) => metadata.labels?.["node-role.kubernetes.io/worker"] !== undefined;
  return nodes.length > 0 && nodes.every((node) => isControlPlane(node) && (isTainted(node) || !isWorker(node)));
}

/** With no router pod to read, the operator's word and the nodes still show it. */
function fromOperator(scene: Scene): Lead[] {
  const hasPods = scene.objects.held({ ...PODS, namespace: ROUTER_NAMESPACE }).length > 0;
  const candidates = [
    ...scene.all(INGRESS_CONTROLLERS),
    ...scene.objects.held({ ...CLUSTER_OPERATORS, name: "ingress" }),
  ];
  const subject = candidates.find((one) => conditionIs(one, "Available", "False"));
  const isPlacedByHand = subject && specOf<{ nodePlacement: unknown }>(subject).nodePlacement;
  if (hasPods || !subject || isPlacedByHand || !hasOnlyTaintedMasters(scene)) return [];
  return [noComputeNodes(subject.kind === "IngressController" ? subject.metadata.name : "default", subject, [], scene)];
}

export const routerPlacement: Cause = (scene) => [
  ...unplacedPods(scene).flatMap((unplaced) => {
    const { pod, obstacle, message } = unplaced;
    const name = controllerName(pod, scene);
    const meant = name && roomFor(pod, scene)?.meant;
    if (!meant) return [];
    if (meant.length === 0 && hasOnlyTaintedMasters(scene))
      return noComputeNodes(name, pod, [`scheduler: ${message}`], scene);
    return meant.length > 0 && (obstacle === "antiAffinity" || obstacle === "ports")
      ? tooFewNodes(name, unplaced, meant)
      : [];
  }),
  ...fromOperator(scene),
];
