import { namesOf, oneLine } from "../../readiness/fields.ts";
import { NODES, PODS } from "../../readiness/kinds.ts";
import { containersOf } from "../../readiness/pods.ts";
import { networkTrouble } from "../dependencies.ts";
import type { Cause, Lead } from "../lead.ts";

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
          fix: "kubectl apply -f YOUR-CNI-MANIFEST.yaml",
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
        }),
      },
    ];
  }),
];
