import type { ReadContext } from "../action.ts";
import { Api } from "../kube/api.ts";
import type { KubeObject } from "../kube/object.ts";
import { specOf } from "../readiness/fields.ts";
import { PODS, SYSTEM_LEASES } from "../readiness/kinds.ts";
import { expiredFor, type LeaseSpec } from "../readiness/leases.ts";
import { containersOf } from "../readiness/pods.ts";

/** A controller manager that dies of discovery does so within seconds of winning the election. */
const STEADY = 10_000;

type Election = LeaseSpec & { acquireTime: string };

export const readLease = async (
  context: Pick<ReadContext, "kube" | "signal">,
  name: string,
): Promise<KubeObject | undefined> => (await new Api(context).listIfServed({ ...SYSTEM_LEASES, name }))[0];

/** Its holder is renewing it right now, and has led for a while. */
export function isSteady(lease: KubeObject, now: number | undefined): boolean {
  const { holderIdentity, acquireTime = "", renewTime = "", leaseDurationSeconds = 15 } = specOf<Election>(lease);
  const renewed = Date.parse(renewTime);
  const isFresh = now !== undefined && now - renewed < (leaseDurationSeconds * 1000) / 3;
  return Boolean(holderIdentity) && isFresh && !(renewed - Date.parse(acquireTime) < STEADY);
}

/** The lease has run out, and the container that held it has ended. Both times compared are by the holder's clock. */
export function isHolderGone(lease: KubeObject, pods: KubeObject[], now: number | undefined): boolean {
  const { holderIdentity, renewTime = "" } = specOf<Election>(lease);
  if (!holderIdentity || expiredFor(lease, now) === undefined) return false;
  const machine = holderIdentity.split("_")[0]?.toLowerCase();
  const pod = pods.find((each) => specOf<{ nodeName: string }>(each).nodeName === machine);
  const container = pod && containersOf(pod).find(({ name }) => name === lease.metadata.name);
  if (!container) return false;
  const running = container.state?.running;
  return !running || Date.parse(running.startedAt ?? "") > Date.parse(renewTime);
}

export const instancesOfComponent = (context: ReadContext, name: string): Promise<KubeObject[]> =>
  new Api(context).list({ ...PODS, namespace: "kube-system", selector: `component=${name}` });
