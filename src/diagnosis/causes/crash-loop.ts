import { counted } from "../../readiness/fields.ts";
import { isFinished } from "../../readiness/pods.ts";
import { kubectl } from "../commands.ts";
import { crashOf, logEvidence, unreadyContainers } from "../containers.ts";
import type { Cause } from "../lead.ts";
import { familyOf, workloadOf } from "../owners.ts";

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
        const workload = workloadOf(pod, scene);
        const code = crash.exitCode === undefined ? "" : ` with exit code ${crash.exitCode}`;
        const hasEarlierRevision = Number(workload.metadata.annotations?.["deployment.kubernetes.io/revision"]) > 1;
        return {
          summary: `Container ${container.name} of ${familyOf(pod, scene)} ${isFinished(pod) ? "failed" : "keeps crashing"}${code}.`,
          chain: [`it ends by itself${code}, after ${counted(container.restartCount ?? 0, "restart")}`],
          evidence: logEvidence(one, scene),
          fix: workload.kind === "Deployment" && hasEarlierRevision ? kubectl("rollout undo", workload) : undefined,
        };
      },
    };
  });
