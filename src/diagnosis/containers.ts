import type { KubeObject } from "../kube/object.ts";
import { oneLine } from "../readiness/fields.ts";
import { PODS } from "../readiness/kinds.ts";
import { type ContainerState, type ContainerStatus, containersOf } from "../readiness/pods.ts";
import { kubectl } from "./commands.ts";
import { lastLines, type Scene } from "./scene.ts";

export interface PodContainer {
  pod: KubeObject;
  container: ContainerStatus;
}

export function unreadyContainers(scene: Scene): PodContainer[] {
  return scene.remember("containers", () =>
    scene
      .unready(PODS)
      .filter((pod) => !pod.metadata.deletionTimestamp)
      .flatMap((pod) => containersOf(pod).flatMap((container) => (container.ready ? [] : [{ pod, container }]))),
  );
}

/** How the container last ended, if it keeps ending. Between two back-offs it shows as running or terminated. */
export function crashOf({ state, lastState, ready, restartCount = 0 }: ContainerStatus): ContainerState["terminated"] {
  if (state?.waiting?.reason === "CrashLoopBackOff") return lastState?.terminated ?? {};
  if (state?.terminated) return state.terminated.exitCode ? state.terminated : undefined;
  const last = lastState?.terminated;
  // "Unknown" is how a container ends when its host loses power.
  const isBetweenCrashes = state?.running && !ready && restartCount > 0 && last?.exitCode && last.reason !== "Unknown";
  return isBetweenCrashes ? last : undefined;
}

/** What the container last said: its logs, and its termination message. */
export function lastWords({ pod, container }: PodContainer, scene: Scene): string[] {
  const message = (container.state?.terminated ?? container.lastState?.terminated)?.message;
  return [...scene.logs(pod, container.name), ...(message ? [message] : [])];
}

export function logEvidence(one: PodContainer, scene: Scene): string[] {
  const { pod, container } = one;
  const previous = container.state?.terminated || !container.restartCount ? [] : ["--previous"];
  return [
    ...lastLines(lastWords(one, scene)[0]).map((line) => `log: ${oneLine(line)}`),
    `The whole log: ${kubectl("logs", pod, "-c", container.name, ...previous)}`,
  ];
}
