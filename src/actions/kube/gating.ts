import type { Inspection, ReadContext, Result } from "../../action.ts";
import { hostAccess } from "../../gate/hosts.ts";
import { type Gate, judgeOnce, type Target, waitFor, type WaitOptions } from "../../gate/index.ts";
import { NotServed } from "../../kube/errors.ts";
import { type KubeObject, objectName } from "../../kube/object.ts";

/** One target for each kind and namespace, so that many objects need few watches. */
export function targetsOf(objects: KubeObject[]): Target[] {
  const targets = new Map<string, Target & { names: string[] }>();
  for (const { apiVersion, kind, metadata } of objects) {
    const key = [apiVersion, kind, metadata.namespace].join(" ");
    const target = targets.get(key) ?? { apiVersion, kind, namespace: metadata.namespace, names: [] };
    targets.set(key, target);
    target.names.push(metadata.name);
  }
  return [...targets.values()];
}

/** A controller may make a new object of the same name at once, so the gate goes by uid. */
export function goneGate(objects: KubeObject[]): Gate {
  const uids = objects.map(({ metadata }) => metadata.uid ?? "");
  return { absent: true, targets: targetsOf(objects).map((target) => ({ ...target, uids })) };
}

export const gateOptions = (context: ReadContext): WaitOptions =>
  hostAccess(context.inventory, (host) => context.shellOn(host));

/** A gate as an action's `inspect`. */
export async function inspectGate(
  gate: Gate,
  context: ReadContext,
  resultOf: (objects: KubeObject[]) => Result,
): Promise<Inspection<never>> {
  const { verdict, reason, error, objects } = await judgeOnce(gate, context);
  if (context.planning && error !== undefined && !(error instanceof NotServed)) throw error;
  const passes = verdict === "ready" && (context.planning || !gate.stableFor);
  return passes ? { state: "right", note: reason, result: resultOf(objects) } : { state: "waiting", reason };
}

export const passGate = (gate: Gate, context: ReadContext): Promise<KubeObject[]> =>
  waitFor(gate, context, gateOptions(context));

/** "Deployment a/b", or "3 objects". */
export function nameObjects(objects: KubeObject[]): string {
  const [only] = objects;
  return only && objects.length === 1 ? objectName(only) : `${objects.length} objects`;
}
