import { type KubeObject, objectName } from "../../kube/object.ts";
import { oneLine, specOf } from "../../readiness/fields.ts";
import { CLAIMS, STORAGE_CLASSES } from "../../readiness/kinds.ts";
import { kubectl } from "../commands.ts";
import { editPod } from "../edit-pod.ts";
import type { Cause, Lead } from "../lead.ts";
import { familyOf } from "../owners.ts";
import { unplacedPods } from "../placement.ts";
import type { Scene } from "../scene.ts";

function whyUnbound(claim: KubeObject, scene: Scene): string {
  const { storageClassName: name } = specOf<{ storageClassName: string }>(claim);
  if (scene.verdict(claim).verdict === "failed") return "its volume no longer exists";
  if (!name) return "it has no storage class, and no free volume fits it";
  const classes = scene.objects.list({ ...STORAGE_CLASSES, name });
  return classes?.length === 0 ? `StorageClass ${name} does not exist` : `StorageClass ${name} has provided no volume`;
}

export const unboundVolume: Cause = (scene) => [
  ...scene
    .unready(CLAIMS)
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map(
      (claim): Lead => ({
        cause: "unbound-volume",
        key: `${claim.metadata.namespace} ${whyUnbound(claim, scene)}`,
        subjects: [claim],
        tell: () => ({
          summary: `${objectName(claim)} is not bound: ${whyUnbound(claim, scene)}.`,
          chain: [whyUnbound(claim, scene)],
          evidence: [
            ...scene
              .events(claim)
              .slice(0, 2)
              .map(({ reason, message }) => `event ${reason}: ${oneLine(message)}`),
            `What it asks for: ${kubectl("describe", claim)}`,
          ],
          fix: "kubectl apply -f VOLUME-OR-STORAGE-CLASS.yaml",
        }),
      }),
    ),
  ...unplacedPods(scene, "volume").map(
    ({ pod, message }): Lead => ({
      cause: "unbound-volume",
      key: familyOf(pod, scene),
      subjects: [pod],
      tell: () => ({
        summary: `${familyOf(pod, scene)} needs a volume that is missing, or that no node of its own can reach.`,
        chain: [],
        evidence: [`scheduler: ${message}`],
        fix: editPod(pod, scene),
      }),
    }),
  ),
];
