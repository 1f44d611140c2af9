import type { KubeObject } from "../../kube/object.ts";
import { formatSelector, matchesSelector } from "../../kube/selector.ts";
import { counted, some, specOf, statusOf } from "../../readiness/fields.ts";
import { NAMESPACES, NODES, PODS } from "../../readiness/kinds.ts";
import type { PodSpec, PodStatus } from "../../readiness/pods.ts";
import type { WorkloadSpec } from "../../readiness/workloads.ts";
import { command } from "../commands.ts";
import type { Cause, Story } from "../lead.ts";
import { familyOf, ownerOf } from "../owners.ts";
import { intendedNode, unplaced } from "../placement.ts";
import type { Scene } from "../scene.ts";

/** OpenShift's project selector, and the PodNodeSelector admission plugin's. */
const ANNOTATIONS = ["openshift.io/node-selector", "scheduler.alpha.kubernetes.io/node-selector"];

/** The part of the pod's node selector that admission added to its owner's template. */
function addedSelector(pod: KubeObject, owner: KubeObject): string {
  const { nodeSelector, runtimeClassName } = specOf<PodSpec & { runtimeClassName: string }>(pod);
  const template = specOf<WorkloadSpec>(owner).template?.spec;
  if (!template || runtimeClassName) return "";
  const added = Object.entries(nodeSelector ?? {}).filter(([key]) => template.nodeSelector?.[key] === undefined);
  return formatSelector({ matchLabels: Object.fromEntries(added) });
}

function nodesWithout(selector: string, scene: Scene): string[] {
  return scene.remember(`without ${selector}`, () =>
    scene.all(NODES).flatMap(({ metadata }) => (matchesSelector(selector, metadata.labels) ? [] : [metadata.name])),
  );
}

function isKeptOff(pod: KubeObject, selector: string, scene: Scene): boolean {
  // Before 1.12 a DaemonSet bound its pods itself, and the kubelet refused them.
  const isRefused = ["MatchNodeSelector", "NodeAffinity"].includes(statusOf<PodStatus>(pod).reason ?? "");
  if (!isRefused && unplaced(pod)?.obstacle !== "nodes") return false;
  return (scene.objects.list({ ...NODES, name: intendedNode(pod), selector })?.length ?? 0) === 0;
}

/** OpenShift 3 does not even create a DaemonSet's pod where the project's selector forbids it. Every node needs `sync`. */
function leavesNodesUnsynced(owner: KubeObject, selector: string, scene: Scene): boolean {
  const { namespace, name } = owner.metadata;
  const annotations = scene.find(NAMESPACES, undefined, "openshift-node")?.metadata.annotations;
  const isEmptied = ANNOTATIONS.some((key) => annotations?.[key] === "");
  return namespace === "openshift-node" && name === "sync" && !isEmptied && nodesWithout(selector, scene).length > 0;
}

function story(pod: KubeObject, selector: string, subjects: KubeObject[], scene: Scene): Story {
  const name = pod.metadata.namespace ?? "default";
  const namespace = scene.find(NAMESPACES, undefined, name);
  const annotations = namespace?.metadata.annotations ?? {};
  const own = ANNOTATIONS.find((key) => annotations[key]);
  const isOpenShift = Object.keys(annotations).some((key) => key.startsWith("openshift.io/sa.scc"));
  // Objects do not show which of the two plugins runs, and the other one's annotation does no harm.
  const keys = own ? [own] : ANNOTATIONS.slice(0, isOpenShift ? 1 : 2).filter((key) => annotations[key] === undefined);
  const stuck = subjects.filter(({ kind }) => kind === "Pod");
  const nodes =
    stuck.length > 0 ? [...new Set(stuck.flatMap((one) => intendedNode(one) ?? []))] : nodesWithout(selector, scene);
  const origin = own
    ? `namespace ${name} adds it by its annotation ${own}`
    : keys.length === 0
      ? `the pods are older than the empty node-selector annotation of namespace ${name}`
      : `namespace ${name} ${namespace ? "lacks" : "was not read, but most likely lacks"} the empty annotation ${keys.join(" or ")}, so it gets the cluster's default`;
  const fixes = [
    keys.length > 0 &&
      command("kubectl", "annotate", "namespace", name, ...keys.map((key) => `${key}=`), "--overwrite"),
    stuck.length > 0 && command("kubectl", "-n", name, "delete", "pod", ...stuck.map(({ metadata }) => metadata.name)),
  ];
  const where = nodes.length > 0 ? ` on ${some(nodes.toSorted())}` : "";
  return {
    summary: `The pods of ${familyOf(pod, scene)} are given the node selector ${selector}: ${origin}.`,
    chain: [
      stuck.length > 0 ? `${counted(stuck.length, "pod")} cannot start${where}` : `it has no pod${where}`,
      `its pods carry the node selector ${selector}, which ${familyOf(pod, scene)} did not ask for`,
      origin,
    ],
    evidence: [
      "An absent annotation means the cluster's default selector; an empty one means none. A pod keeps the selector that it was created with.",
    ],
    fix: fixes.filter(Boolean).join(" && "),
  };
}

export const namespaceNodeSelector: Cause = (scene) =>
  scene.all(PODS).flatMap((pod) => {
    const owner = specOf<PodSpec>(pod).nodeSelector && ownerOf(pod, scene);
    const selector = owner && addedSelector(pod, owner);
    if (!owner || !selector) return [];
    const isStuck = isKeptOff(pod, selector, scene);
    if (!isStuck && !leavesNodesUnsynced(owner, selector, scene)) return [];
    return {
      cause: "namespace-node-selector",
      key: familyOf(pod, scene),
      subjects: isStuck ? [pod, owner] : [owner],
      root: true,
      tell: (subjects) => story(pod, selector, subjects, scene),
    };
  });
