import type { KubeObject } from "../../kube/object.ts";
import { conditionOf, conditionsOf, describeCondition, namesOf, statusOf } from "../../readiness/fields.ts";
import { NODES } from "../../readiness/kinds.ts";
import type { NodeStatus } from "../../readiness/nodes.ts";
import { daemonNote } from "../../readiness/rules/machine-config-pool.ts";
import { inTurn, onHost } from "../commands.ts";
import type { Cause } from "../lead.ts";

/** The unit, from a version such as `cri-o://1.28.2`. */
function runtimeOf(node: KubeObject): string {
  const version = statusOf<NodeStatus>(node).nodeInfo?.containerRuntimeVersion ?? "";
  return /^(cri-o|docker):/.exec(version)?.[1]?.replace("-", "") ?? "containerd";
}

export const nodeNotReady: Cause = (scene) =>
  scene.unready(NODES).flatMap((node) => {
    if (node.metadata.deletionTimestamp || daemonNote(node, "state") === "Working") return [];
    const readiness = conditionOf(node, "Ready");
    // A node that says Ready and is not judged so has let its lease run out.
    const isSilent = readiness?.status !== "False";
    const unit = /container runtime|PLEG/.test(readiness?.message ?? "") ? runtimeOf(node) : "kubelet";
    return {
      cause: "node-not-ready",
      key: `${isSilent} ${unit}`,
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
        fix: inTurn(nodes.map(({ metadata }) => onHost(metadata.name, `sudo systemctl restart ${unit}`))),
      }),
    };
  });
