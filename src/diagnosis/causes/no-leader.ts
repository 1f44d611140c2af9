import type { KubeObject } from "../../kube/object.ts";
import { specOf } from "../../readiness/fields.ts";
import { BUDGETS, CLAIMS, NAMESPACES, PODS, SERVICES } from "../../readiness/kinds.ts";
import { isActive, type PodSpec } from "../../readiness/pods.ts";
import { logEvidence } from "../containers.ts";
import { type Component, type Outage, outageOf } from "../control-plane.ts";
import type { Cause, Lead } from "../lead.ts";
import { WORKLOADS } from "../owners.ts";
import { unplaced } from "../placement.ts";
import type { Scene } from "../scene.ts";
import { isFault } from "../symptoms.ts";

/** What cannot become ready while no controller manager runs. */
export function awaitingControllers(outage: Outage, scene: Scene): KubeObject[] {
  const waiting = scene.unready(...WORKLOADS, SERVICES, NAMESPACES, CLAIMS, BUDGETS);
  return [
    ...waiting.filter((one) => scene.isAsked(one) || isFault(one, scene)),
    ...outage.instances.map(({ pod }) => pod),
  ];
}

function noLeader(component: Component, outage: Outage, loss: string, subjects: KubeObject[], scene: Scene): Lead {
  const [witness] = [...outage.crashing, ...outage.instances];
  return {
    cause: `no-${component.replace("kube-", "")}`,
    key: "",
    subjects,
    root: true,
    clusterWide: true,
    tell: () => ({
      summary: `No ${component} is leading, so ${loss}.`,
      chain: [`${component} has no live leader: ${outage.proof}`],
      evidence: witness
        ? logEvidence(witness, scene)
        : [`No ${component} pod was found; see /etc/kubernetes/manifests on the control plane.`],
      fix: "keelhaul run recover",
    }),
  };
}

export const noControllerManager: Cause = (scene) => {
  const outage = outageOf("kube-controller-manager", scene);
  if (!outage) return [];
  const loss = "no pod is created and the status of workloads and nodes is not kept up";
  return [noLeader("kube-controller-manager", outage, loss, awaitingControllers(outage, scene), scene)];
};

export const noScheduler: Cause = (scene) => {
  const outage = outageOf("kube-scheduler", scene);
  if (!outage) return [];
  const waiting = scene.unready(PODS).filter((pod) => {
    const { nodeName, schedulerName = "default-scheduler" } = specOf<PodSpec>(pod);
    return isActive(pod) && !nodeName && schedulerName === "default-scheduler" && !unplaced(pod);
  });
  const subjects = [...waiting, ...outage.instances.map(({ pod }) => pod)];
  return [noLeader("kube-scheduler", outage, "new pods get no node", subjects, scene)];
};
