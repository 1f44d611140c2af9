import { conditionOf, conditionsOf, describeCondition, namesOf } from "../../readiness/fields.ts";
import { NODES } from "../../readiness/kinds.ts";
import { daemonNote } from "../../readiness/rules/machine-config-pool.ts";
import { onHost } from "../commands.ts";
import type { Cause } from "../lead.ts";

export const nodeNotReady: Cause = (scene) =>
  scene.unready(NODES).flatMap((node) => {
    if (node.metadata.deletionTimestamp || daemonNote(node, "state") === "Working") return [];
    const readiness = conditionOf(node, "Ready");
    // A node that says Ready and is not judged so has let its lease run out.
    const isSilent = readiness?.status !== "False";
    const unit = /container runtime|PLEG/.test(readiness?.message ?? "") ? "containerd" : "kubelet";
    return {
      cause: "node-not-ready",
      key: isSilent ? "silent" : unit,
      subjects: [node],
      tell: (nodes) => ({
        summary: isSilent
          ? `The kubelet on ${namesOf(nodes)} does not report: the host is down, the kubelet has stopped, or it cannot reach the API.`
          : `The kubelet on ${namesOf(nodes)} reports that its node is not ready.`,
        chain: isSilent ? ["nothing keeps up the status of its pods, whatever that says"] : [],
        evidence: [
          ...conditionsOf(node)
            .filter(({ type, status }) => type === "Ready" || status === "True")
            .map(describeCondition),
          "With an inventory, `keelhaul diagnose` looks at the host itself.",
        ],
        fix: onHost(node.metadata.name, `sudo systemctl restart ${unit}`),
      }),
    };
  });
