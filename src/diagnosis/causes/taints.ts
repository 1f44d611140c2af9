import { namesOf } from "../../readiness/fields.ts";
import { isCordoned } from "../../readiness/nodes.ts";
import { command } from "../commands.ts";
import type { Cause } from "../lead.ts";
import { roomFor, unplacedPods, untolerated } from "../placement.ts";
import { schedulingLead } from "./scheduling.ts";

export const taints: Cause = (scene) =>
  unplacedPods(scene, "nodes").map((unplaced) => {
    const { selected = [], meant = [] } = roomFor(unplaced.pod, scene) ?? {};
    const cordoned = meant.find(isCordoned);
    if (cordoned) {
      return schedulingLead("cordoned", unplaced, scene, () => ({
        why: `what it may use is cordoned: ${namesOf(meant.filter(isCordoned))}`,
        fix: command("kubectl", "uncordon", cordoned.metadata.name),
      }));
    }
    return schedulingLead("taint", unplaced, scene, () => {
      const tainted = (meant.length > 0 ? meant : selected).filter(
        (node) => untolerated(unplaced.pod, node).length > 0,
      );
      const [node] = tainted;
      const [taint] = node ? untolerated(unplaced.pod, node) : [];
      if (!node || !taint) return { why: "every node that it may use is tainted or cordoned" };
      const why = `it does not tolerate the taint ${taint.key}${taint.value ? `=${taint.value}` : ""}:${taint.effect} on ${namesOf(tainted)}`;
      // Kubernetes puts its own taints back at once, as long as the node is in that state.
      if (taint.key.startsWith("node.kubernetes.io/")) return { why };
      return { why, fix: command("kubectl", "taint", "node", node.metadata.name, `${taint.key}:${taint.effect}-`) };
    });
  });
