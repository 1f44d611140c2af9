import type { KubeObject } from "../../kube/object.ts";
import { conditionOf, counted } from "../../readiness/fields.ts";
import { isFinished } from "../../readiness/pods.ts";
import { replicaSetOf, revisionOf } from "../../readiness/workloads.ts";
import { kubectl } from "../commands.ts";
import { crashOf, logEvidence, unreadyContainers } from "../containers.ts";
import { editPod } from "../edit-pod.ts";
import type { Cause } from "../lead.ts";
import { familyOf, workloadOf } from "../owners.ts";
import type { Scene } from "../scene.ts";

/** Only while the pod is of the newest revision, and the rollout has not finished: older ones may be long out of date. */
function undoOfRollout(pod: KubeObject, scene: Scene): string | undefined {
  const workload = workloadOf(pod, scene);
  const revision = revisionOf(workload);
  const isNewest = Number(revision) > 1 && revisionOf(replicaSetOf(pod, scene.objects)) === revision;
  const hasServed = conditionOf(workload, "Progressing")?.reason === "NewReplicaSetAvailable";
  return workload.kind === "Deployment" && isNewest && !hasServed ? kubectl("rollout undo", workload) : undefined;
}

export const crashLoop: Cause = (scene) =>
  unreadyContainers(scene).flatMap((one) => {
    const { pod, container } = one;
    const crash = crashOf(container);
    if (!crash) return [];
    return {
      cause: isFinished(pod) ? "container-failed" : "crash-loop",
      key: `${familyOf(pod, scene)} ${container.name}`,
      subjects: [pod],
      tell() {
        const code = crash.exitCode === undefined ? "" : ` with exit code ${crash.exitCode}`;
        return {
          summary: `Container ${container.name} of ${familyOf(pod, scene)} ${isFinished(pod) ? "failed" : "keeps crashing"}${code}.`,
          chain: [`it ends by itself${code}, after ${counted(container.restartCount ?? 0, "restart")}`],
          evidence: logEvidence(one, scene),
          fix: undoOfRollout(pod, scene) ?? editPod(pod, scene),
        };
      },
    };
  });
