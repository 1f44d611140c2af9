import type { KubeObject } from "../../kube/object.ts";
import { editPod } from "../edit-pod.ts";
import type { Lead, Story } from "../lead.ts";
import { familyOf, workloadOf } from "../owners.ts";
import type { Unplaced } from "../placement.ts";
import type { Scene } from "../scene.ts";

/** What the causes of a Pending pod share: one finding a workload, with the scheduler's own words. */
export function schedulingLead(
  cause: string,
  { pod, message }: Unplaced,
  scene: Scene,
  explain: (workload: KubeObject) => { why: string; fix?: string },
): Lead {
  return {
    cause,
    key: familyOf(pod, scene),
    subjects: [pod],
    tell(): Story {
      const workload = workloadOf(pod, scene);
      const { why, fix } = explain(workload);
      return {
        summary: `No node can take ${workload === pod ? "" : "a pod of "}${familyOf(pod, scene)}: ${why}.`,
        chain: [why],
        evidence: [`scheduler, on pod ${pod.metadata.name}: ${message}`],
        fix: fix ?? editPod(pod, scene),
      };
    },
  };
}
