import type { KubeObject } from "../kube/object.ts";
import { describeAge, specOf } from "./fields.ts";
import { NODE_LEASES } from "./kinds.ts";
import type { Surroundings } from "./types.ts";

export interface LeaseSpec {
  holderIdentity: string;
  renewTime: string;
  leaseDurationSeconds: number;
}

const DEFAULT_SECONDS = 40;

/** How long ago an expired lease was last renewed, in milliseconds; undefined while it holds, or with no clock. */
export function expiredFor(lease: KubeObject, now: number | undefined): number | undefined {
  if (now === undefined) return undefined;
  const { renewTime, leaseDurationSeconds } = specOf<LeaseSpec>(lease);
  const age = now - Date.parse(renewTime ?? lease.metadata.creationTimestamp ?? "");
  return age > (leaseDurationSeconds ?? DEFAULT_SECONDS) * 1000 ? age : undefined;
}

/** Says so if this node's kubelet has let its lease run out. */
export function silenceOf(node: string, around: Surroundings): string | undefined {
  const [lease] = around.list({ ...NODE_LEASES, name: node }) ?? [];
  const age = lease && expiredFor(lease, around.now);
  return age === undefined ? undefined : `the kubelet on ${node} last renewed its lease ${describeAge(age)} ago`;
}
