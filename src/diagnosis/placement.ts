import type { KubeObject } from "../kube/object.ts";
import { matchesSelector } from "../kube/selector.ts";
import { conditionIs, oneLine, specOf } from "../readiness/fields.ts";
import { NODES, PODS } from "../readiness/kinds.ts";
import type { NodeSpec, Taint } from "../readiness/nodes.ts";
import type { NodeSelectorTerm, PodSpec, Toleration } from "../readiness/pods.ts";
import type { Scene } from "./scene.ts";

/** The scheduler's reasons, from its last filter to its first: the nodes that got furthest show what is missing. */
const OBSTACLES = {
  volume:
    /unbound (immediate )?PersistentVolumeClaims|persistentvolumeclaim "|volume node affinity|PersistentVolume's node affinity|persistent volumes to bind/,
  antiAffinity: /anti-affinity/,
  spread: /pod affinity rules|topology spread/,
  resources: /Insufficient \S+|Too many pods/,
  ports: /free ports/,
  nodes: /taint|node affinity|node selector|were unschedulable|no nodes available/,
};

type Obstacle = keyof typeof OBSTACLES;

export interface Unplaced {
  pod: KubeObject;
  obstacle: Obstacle | undefined;
  /** The scheduler's message, without its remarks on preemption. */
  message: string;
}

export function unplaced(pod: KubeObject): Unplaced | undefined {
  const condition = conditionIs(pod, "PodScheduled", "False");
  if (!condition || pod.metadata.deletionTimestamp) return undefined;
  const message = oneLine((condition.message ?? "").replace(/ (no new claims to deallocate, )?preemption: .*/s, ""));
  const obstacle = (Object.keys(OBSTACLES) as Obstacle[]).find((name) => OBSTACLES[name].test(message));
  return { pod, obstacle, message };
}

export function unplacedPods(scene: Scene, obstacle?: Obstacle): Unplaced[] {
  const all = scene.remember("unplaced", () => scene.unready(PODS).flatMap((pod) => unplaced(pod) ?? []));
  return obstacle ? all.filter((one) => one.obstacle === obstacle) : all;
}

export function nodeTermsOf(pod: KubeObject): NodeSelectorTerm[] | undefined {
  return specOf<PodSpec>(pod).affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
}

/** The node that a pod is on, or that its DaemonSet made it for. */
export function intendedNode(pod: KubeObject): string | undefined {
  const pinned = nodeTermsOf(pod)?.[0]?.matchFields?.find(({ operator }) => operator === "In");
  return specOf<PodSpec>(pod).nodeName ?? pinned?.values?.[0];
}

export function selectsNode(pod: KubeObject, { metadata }: KubeObject): boolean {
  const fits = ({ matchExpressions = [], matchFields = [] }: NodeSelectorTerm) =>
    matchesSelector(matchExpressions, metadata.labels) &&
    matchesSelector(matchFields, { "metadata.name": metadata.name });
  const matchLabels = specOf<PodSpec>(pod).nodeSelector;
  return matchesSelector({ matchLabels }, metadata.labels) && (nodeTermsOf(pod)?.some(fits) ?? true);
}

function tolerates({ key, operator, value, effect }: Toleration, taint: Taint): boolean {
  if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
  return operator === "Exists" || (value ?? "") === (taint.value ?? "");
}

export function untolerated(pod: KubeObject, node: KubeObject): Taint[] {
  const { tolerations } = specOf<PodSpec>(pod);
  return (specOf<NodeSpec>(node).taints ?? []).filter(
    (taint) => taint.effect !== "PreferNoSchedule" && !tolerations?.some((one) => tolerates(one, taint)),
  );
}

export interface Room {
  /** The nodes that the pod's selector and node affinity allow. */
  selected: readonly KubeObject[];
  /** Those of them with no taint in the way, other than the taints that report a node's state. */
  meant: KubeObject[];
  /** One of those that is not ready, if none of them is. */
  broken: KubeObject | undefined;
}

/** Undefined if nodes were not read. Pods that ask for the same share the answer. */
export function roomFor(pod: KubeObject, scene: Scene): Room | undefined {
  const { nodeSelector, tolerations } = specOf<PodSpec>(pod);
  return scene.remember(`room ${JSON.stringify([nodeSelector, tolerations, nodeTermsOf(pod)])}`, () => {
    const name = nodeTermsOf(pod) && intendedNode(pod);
    const selected = scene.objects.list({ ...NODES, name })?.filter((node) => selectsNode(pod, node));
    if (!selected) return undefined;
    const meant = selected.filter((node) =>
      untolerated(pod, node).every(({ key }) => key.startsWith("node.kubernetes.io/")),
    );
    return { selected, meant, broken: meant.some((node) => scene.isReady(node)) ? undefined : meant[0] };
  });
}
