import { formatSelector } from "../../kube/selector.ts";
import { specOf } from "../../readiness/fields.ts";
import type { PodSpec } from "../../readiness/pods.ts";
import { command } from "../commands.ts";
import type { Cause } from "../lead.ts";
import { nodeTermsOf, roomFor, unplacedPods } from "../placement.ts";
import { schedulingLead } from "./scheduling.ts";

export const nodeSelector: Cause = (scene) =>
  unplacedPods(scene, "nodes").flatMap((unplaced) => {
    const room = roomFor(unplaced.pod, scene);
    const isUnmatched = room ? room.selected.length === 0 : /node affinity|node selector/.test(unplaced.message);
    if (!isUnmatched) return [];
    return schedulingLead("node-selector", unplaced, scene, () => {
      const matchLabels = specOf<PodSpec>(unplaced.pod).nodeSelector ?? {};
      const terms = (nodeTermsOf(unplaced.pod) ?? [])
        .map((term) => formatSelector(term.matchExpressions ?? []))
        .filter(Boolean);
      const wanted = [formatSelector({ matchLabels }), terms.join(" or ")].filter(Boolean).join(" and ");
      if (!wanted) return { why: "the cluster has no node for it" };
      const labels = Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`);
      return {
        why: `none has the labels ${wanted}`,
        fix: terms.length === 0 ? command("kubectl", "label", "node", "NODE", ...labels) : undefined,
      };
    });
  });
