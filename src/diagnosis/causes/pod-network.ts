import type { KubeObject } from "../../kube/object.ts";
import { controllerOf, namesOf, oneLine } from "../../readiness/fields.ts";
import { NODES, PODS } from "../../readiness/kinds.ts";
import { containersOf, nodeNameOf } from "../../readiness/pods.ts";
import { kubectl } from "../commands.ts";
import { isNetworkPod, networkTrouble } from "../dependencies.ts";
import type { Cause, Lead } from "../lead.ts";
import type { Scene } from "../scene.ts";

const APPLY_PLUGIN = "kubectl apply -f YOUR-CNI-MANIFEST.yaml";

function restartPlugin(victim: KubeObject, scene: Scene): string | undefined {
  const isBeside = (pod: KubeObject) => nodeNameOf(pod) === nodeNameOf(victim);
  const plugin = scene
    .all(PODS)
    .find((pod) => isBeside(pod) && isNetworkPod(pod) && controllerOf(pod)?.kind === "DaemonSet");
  return plugin && kubectl("delete", plugin);
}

export const podNetwork: Cause = (scene) => [
  ...scene.unready(NODES).flatMap((node): Lead[] => {
    const trouble = networkTrouble(node, scene);
    if (!trouble) return [];
    return [
      {
        cause: "no-pod-network",
        key: "nodes",
        subjects: [node],
        tell: (nodes) => ({
          summary: `There is no pod network on ${namesOf(nodes)}: no CNI plugin has set itself up there.`,
          chain: ["the container runtime finds no working network configuration in /etc/cni/net.d"],
          evidence: [`kubelet: ${oneLine(trouble)}`],
          fix: APPLY_PLUGIN,
        }),
      },
    ];
  }),
  ...scene.unready(PODS).flatMap((pod): Lead[] => {
    const [event] = scene.events(pod, "FailedCreatePodSandBox");
    const hasNoSandbox = containersOf(pod).every(({ state }) =>
      /ContainerCreating|PodInitializing/.test(state?.waiting?.reason ?? ""),
    );
    if (!event || !hasNoSandbox || !/network|cni/i.test(event.message)) return [];
    return [
      {
        cause: "no-pod-network",
        key: "sandboxes",
        subjects: [pod],
        tell: (pods) => ({
          summary: `The CNI plugin cannot give a network to ${namesOf(pods)}.`,
          chain: ["the pod's sandbox cannot be created, because the network plugin fails"],
          evidence: [`kubelet: ${oneLine(event.message)}`],
          fix: restartPlugin(pod, scene) ?? APPLY_PLUGIN,
        }),
      },
    ];
  }),
];
