import type { ReadContext } from "../action.ts";
import { Api } from "../kube/api.ts";
import { hasStatus } from "../kube/errors.ts";
import type { KubeObject } from "../kube/object.ts";
import { selectionOf } from "../kube/paths.ts";
import { specOf } from "../readiness/fields.ts";
import type { LeaseSpec } from "../readiness/leases.ts";
import { CONTAINERS } from "./containers.ts";
import { readLease } from "./leader.ts";
import { outputOf } from "./sections.ts";
import type { Component } from "./types.ts";

type LeaseContext = Pick<ReadContext, "kube" | "shell" | "signal">;

// The kubelet makes this file just before the container. One that cannot be read counts as old.
const CREATION_TIMES = `${CONTAINERS}
containers | while read -r pid name id; do
  [ "$name" != "$CONTAINER" ] || date +%s%3N -r "/proc/$pid/root/dev/termination-log" 2>/dev/null || echo 0
done
date +%s%3N`;

/**
 * The component's lease, if a process of this host holds it and has ended. The host knows that at once, where a pod's
 * status lags. The lease is read first, so a holder that lives is among the containers.
 */
export async function leaseLeftBy(context: LeaseContext, component: Component): Promise<KubeObject | undefined> {
  const { shell, signal } = context;
  const [lease, { hostname }] = await Promise.all([readLease(context, component.name), shell.facts(signal)]);
  if (!lease || !component.container) return undefined;
  const { holderIdentity, renewTime = "" } = specOf<LeaseSpec>(lease);
  if (!holderIdentity?.startsWith(`${hostname}_`)) return undefined;
  const result = await shell.probe({ script: CREATION_TIMES, env: { CONTAINER: component.container }, signal });
  const created = outputOf(result, shell, "list the containers").trim().split("\n").map(Number);
  const now = created.pop() ?? 0;
  // A container from the future means that the clock was set back, so the times prove nothing.
  return created.every((time) => time > Date.parse(renewTime) && time <= now) ? lease : undefined;
}

/** For a holder that has ended: its successors would wait a whole term, with no controller running. */
export async function freeLease(context: Pick<ReadContext, "kube" | "signal">, lease: KubeObject): Promise<void> {
  const release = { metadata: { resourceVersion: lease.metadata.resourceVersion }, spec: { holderIdentity: "" } };
  await new Api(context).patch(selectionOf(lease), release).catch((error: unknown) => {
    // Someone has taken it since.
    if (!hasStatus(error, 409)) throw error;
  });
}
