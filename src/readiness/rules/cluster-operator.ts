import type { KubeObject } from "../../kube/object.ts";
import { statusOf } from "../fields.ts";
import { CLUSTER_VERSIONS } from "../kinds.ts";
import { awaiting, heldBy, pending, type Rule, ready } from "../rule.ts";
import type { Verdict } from "../types.ts";

/** Operators that a vendor adds to a cluster number their versions in their own way. */
const RELEASE = /^\d+\.\d+\.\d+/;

export function desiredVersion(clusterVersion: KubeObject): string | undefined {
  return statusOf<{ desired: { version?: string } }>(clusterVersion).desired?.version;
}

export function judgeOperator(object: KubeObject, desired: string | undefined): Verdict {
  const trouble = awaiting(object, "Available") ?? heldBy(object, "Degraded", "Progressing");
  if (trouble) return trouble;
  const { versions } = statusOf<{ versions: { name: string; version: string }[] }>(object);
  const version = versions?.find(({ name }) => name === "operator")?.version;
  if (desired && version !== desired && (!version || RELEASE.test(version))) {
    return pending(`at ${version ?? "no version"}, and the cluster is going to ${desired}`);
  }
  return ready(version ? `Available at ${version}` : "Available");
}

export const clusterOperator: Rule = {
  related: () => [CLUSTER_VERSIONS],
  judge(object, around) {
    const [clusterVersion] = around.list(CLUSTER_VERSIONS) ?? [];
    return judgeOperator(object, clusterVersion && desiredVersion(clusterVersion));
  },
};
