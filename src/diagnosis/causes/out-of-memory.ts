import { counted, specOf } from "../../readiness/fields.ts";
import type { PodSpec } from "../../readiness/pods.ts";
import { kubectl } from "../commands.ts";
import { crashOf, logEvidence, unreadyContainers } from "../containers.ts";
import { editableWorkloadOf, editPod } from "../edit-pod.ts";
import type { Cause } from "../lead.ts";
import { familyOf } from "../owners.ts";

export const outOfMemory: Cause = (scene) =>
  unreadyContainers(scene).flatMap((one) => {
    const { pod, container } = one;
    if (crashOf(container)?.reason !== "OOMKilled") return [];
    return {
      cause: "out-of-memory",
      key: `${familyOf(pod, scene)} ${container.name}`,
      subjects: [pod],
      tell() {
        const { containers = [], initContainers = [] } = specOf<PodSpec>(pod);
        const limit = [...containers, ...initContainers].find(({ name }) => name === container.name)?.resources?.limits
          ?.memory;
        const why = limit
          ? `it needs more than its memory limit of ${limit}`
          : "it has no memory limit, and its node ran out";
        const doubled = limit?.replace(/^[\d.]+/, (amount) => String(Number(amount) * 2));
        const workload = editableWorkloadOf(pod, scene);
        return {
          summary: `Container ${container.name} of ${familyOf(pod, scene)} is OOMKilled: ${why}.`,
          chain: [`the kernel kills it (${counted(container.restartCount ?? 0, "restart")}): ${why}`],
          evidence: logEvidence(one, scene),
          fix:
            doubled && workload
              ? kubectl("set resources", workload, "-c", container.name, `--limits=memory=${doubled}`)
              : editPod(pod, scene),
        };
      },
    };
  });
