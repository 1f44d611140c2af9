import type { ReadContext } from "../action.ts";
import { within } from "../async.ts";
import { Api } from "../kube/api.ts";
import { specOf } from "../readiness/fields.ts";
import { SYSTEM_LEASES } from "../readiness/kinds.ts";
import type { LeaseSpec } from "../readiness/leases.ts";

const LEASE = { ...SYSTEM_LEASES, name: "kube-controller-manager" };

/** The lease runs out by itself, so nothing here is worth a wait or a failure. */
const briefly = <T>({ kube, signal }: ReadContext, work: (api: Api) => Promise<T>) =>
  within(2000, (own) => work(new Api({ kube, signal: own })), signal).catch(() => undefined);

/** The leading controller manager's identity, which is new in each process, if it is on this host. */
export async function leaderHere(context: ReadContext): Promise<string | undefined> {
  const lease = await briefly(context, (api) => api.get(LEASE));
  const holder = lease && specOf<LeaseSpec>(lease).holderIdentity;
  const { hostname } = await context.shell.facts(context.signal);
  return holder?.startsWith(`${hostname}_`) ? holder : undefined;
}

/** For a process that has ended: its successors would wait 15 s more, with no controller running. */
export async function releaseLead(context: ReadContext, holder: string): Promise<boolean> {
  const path = "/spec/holderIdentity";
  const patch = [
    { op: "test", path, value: holder },
    { op: "replace", path, value: "" },
  ];
  return (await briefly(context, (api) => api.patch(LEASE, patch, { type: "json" }))) !== undefined;
}
