import { oneLine } from "../../readiness/fields.ts";
import { crashOf, logEvidence, unreadyContainers } from "../containers.ts";
import { editPod } from "../edit-pod.ts";
import type { Cause } from "../lead.ts";
import { familyOf } from "../owners.ts";

/** How a container ends when the kubelet stops it: cleanly, by SIGKILL or by SIGTERM. */
const STOPPED = [0, 137, 143];

export const failingProbe: Cause = (scene) =>
  unreadyContainers(scene).flatMap((one) => {
    const { pod, container } = one;
    const crash = crashOf(container);
    // A probe also fails on a container that crashes by itself. Then the crash is the cause.
    if (crash ? !STOPPED.includes(crash.exitCode ?? -1) : !container.state?.running) return [];
    const event = scene.events(pod, "Unhealthy").find(({ message }) => !crash || !message.startsWith("Readiness"));
    if (!event) return [];
    const probe = `${/^\w+/.exec(event.message)?.[0].toLowerCase()} probe`;
    return {
      cause: "failing-probe",
      key: `${familyOf(pod, scene)} ${container.name}`,
      subjects: [pod],
      tell: () => ({
        summary: `Container ${container.name} of ${familyOf(pod, scene)} fails its ${probe}${crash ? ", so the kubelet keeps restarting it" : ""}.`,
        chain: [oneLine(event.message)],
        evidence: logEvidence(one, scene),
        fix: editPod(pod, scene),
      }),
    };
  });
