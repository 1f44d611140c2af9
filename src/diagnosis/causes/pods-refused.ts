import { type KubeObject, objectName } from "../../kube/object.ts";
import { conditionIs, oneLine, statusOf } from "../../readiness/fields.ts";
import type { DaemonSetStatus } from "../../readiness/rules/daemon-set.ts";
import { podsOf, wantedReplicas } from "../../readiness/workloads.ts";
import { command, kubectl } from "../commands.ts";
import type { Cause, Lead } from "../lead.ts";
import { ownerOf, WORKLOADS } from "../owners.ts";
import type { Scene } from "../scene.ts";

interface Refusal {
  workload: KubeObject;
  message: string;
}

/** An event outlives the refusal, so it counts only while it is the newest and pods are missing. */
function refusedByEvent(workload: KubeObject, scene: Scene): string | undefined {
  const [event] = scene.events(workload);
  if (event?.reason !== "FailedCreate") return undefined;
  const wanted = statusOf<DaemonSetStatus>(workload).desiredNumberScheduled || wantedReplicas(workload);
  return (podsOf(workload, scene.objects)?.length ?? 0) < wanted ? event.message : undefined;
}

/** The workloads whose pods the API server will not create. */
export function refusals(scene: Scene): Refusal[] {
  return scene.remember("refusals", () =>
    scene.unready(...WORKLOADS).flatMap((workload) => {
      const message = conditionIs(workload, "ReplicaFailure", "True")?.message ?? refusedByEvent(workload, scene);
      return message ? [{ workload, message: oneLine(message) }] : [];
    }),
  );
}

export const podsRefused: Cause = (scene) =>
  refusals(scene).map(({ workload, message }): Lead => {
    const { namespace = "default" } = workload.metadata;
    const top = ownerOf(workload, scene) ?? workload;
    const quota = /(?:exceeded|failed) quota: ([^\s,:]+)/.exec(message)?.[1];
    const account = /serviceaccount "([^"]+)" not found/.exec(message)?.[1];
    const cure = quota ? ["edit", `resourcequota/${quota}`] : account && ["create", "serviceaccount", account];
    return {
      cause: quota ? "quota" : "pods-refused",
      key: quota ? `${namespace}/${quota}` : objectName(top),
      subjects: [...new Set([top, workload])],
      root: true,
      tell: () => ({
        summary: quota
          ? `ResourceQuota ${namespace}/${quota} does not allow the pods of ${objectName(top)}.`
          : `The API server refuses to create the pods of ${objectName(top)}.`,
        chain: [`its pods are refused: ${message}`],
        evidence: [],
        fix: cure ? command("kubectl", "-n", namespace, ...cure) : kubectl("edit", top),
      }),
    };
  });
