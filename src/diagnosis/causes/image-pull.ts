import { controllerOf, oneLine } from "../../readiness/fields.ts";
import { isMirror } from "../../readiness/pods.ts";
import { kubectl } from "../commands.ts";
import { unreadyContainers } from "../containers.ts";
import { editableWorkloadOf, editPod } from "../edit-pod.ts";
import type { Cause } from "../lead.ts";

const REASONS =
  /^(ErrImagePull|ImagePullBackOff|InvalidImageName|ErrImageNeverPull|ImageInspectError|RegistryUnavailable)$/;

const MEANINGS: [RegExp, string][] = [
  [/x509|certificate|HTTP response to HTTPS/, "the node does not trust the registry's TLS"],
  [/no such host|timeout|connection refused|unreachable/, "the node cannot reach the registry"],
  [/toomanyrequests|429 Too Many/i, "the registry limits the rate of pulls"],
  [
    /unauthorized|denied|forbidden|authenticat/i,
    "the registry refuses the pull: the name is wrong, or it needs a pull secret",
  ],
  [/not found|manifest unknown/i, "the registry has no such image or tag"],
];

export const imagePull: Cause = (scene) =>
  unreadyContainers(scene).flatMap(({ pod, container }) => {
    const { reason = "", message = reason } = container.state?.waiting ?? {};
    if (!REASONS.test(reason)) return [];
    const { image = `the image of container ${container.name}` } = container;
    return {
      cause: "image-pull",
      key: image,
      subjects: [pod],
      tell() {
        // During a back-off the status no longer says why the pull failed.
        const detail =
          scene.events(pod, "Failed").find((event) => event.message.startsWith("Failed to pull"))?.message ?? message;
        const workload = editableWorkloadOf(pod, scene) ?? (controllerOf(pod) || isMirror(pod) ? undefined : pod);
        const meaning = MEANINGS.find(([pattern]) => pattern.test(detail.replaceAll(image, "")))?.[1];
        return {
          summary: `The image ${image} cannot be pulled${meaning ? `: ${meaning}` : ""}.`,
          chain: meaning ? [meaning] : [],
          evidence: [`kubelet: ${oneLine(detail)}`],
          fix: workload ? kubectl("set image", workload, `${container.name}=IMAGE`) : editPod(pod, scene),
        };
      },
    };
  });
