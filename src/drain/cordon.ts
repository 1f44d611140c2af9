import { z } from "zod";
import type { ReadContext, Undo } from "../action.ts";
import { StepFailed } from "../errors.ts";
import { Api, FIELD_MANAGER } from "../kube/api.ts";
import { hasStatus } from "../kube/errors.ts";
import type { KubeObject } from "../kube/object.ts";
import { NODES } from "../readiness/kinds.ts";
import { isCordoned } from "../readiness/nodes.ts";

const MARK = "keelhaul.io/uncordon";

/** When a cordon of ours is lifted, from the soonest. */
export const LIFT_TIMES = ["success", "later", "never"] as const;
export type LiftTime = (typeof LIFT_TIMES)[number];

export const liftTime = z
  .enum(LIFT_TIMES)
  .default("success")
  .describe("success: when the block ends well; later: by `recover`; never");

interface FieldOwner {
  manager?: string;
  fieldsV1?: { "f:spec"?: Record<string, unknown> };
}

/** The mark outlives `kubectl uncordon`, so a cordon is ours only while nobody else owns the field. */
export function ownCordon(node: KubeObject): LiftTime | undefined {
  const { annotations, managedFields = [] } = node.metadata;
  const isTaken = (managedFields as FieldOwner[]).some(
    ({ manager, fieldsV1 }) => manager !== FIELD_MANAGER && fieldsV1?.["f:spec"]?.["f:unschedulable"],
  );
  return !isTaken && isCordoned(node) ? LIFT_TIMES.find((time) => time === annotations?.[MARK]) : undefined;
}

/** A cordon stays as it is if it is someone else's, or is meant to last longer. */
export function mayClaim(node: KubeObject, time: LiftTime): boolean {
  const own = ownCordon(node);
  return own ? LIFT_TIMES.indexOf(own) <= LIFT_TIMES.indexOf(time) : !isCordoned(node);
}

const findNode = (context: ReadContext, name: string): Promise<KubeObject | undefined> =>
  new Api(context).get({ ...NODES, name }, { managedFields: true });

export async function requireNode(context: ReadContext, name: string): Promise<KubeObject> {
  const node = await findNode(context, name);
  if (!node) throw new StepFailed(`the cluster has no Node ${name}`);
  return node;
}

/** Decides on the Node as it is now, and again if it changes meanwhile, so that an admin's cordon is never overwritten. */
async function setCordon(
  context: ReadContext,
  name: string,
  time: LiftTime | null,
  applies: (node: KubeObject) => boolean,
): Promise<void> {
  for (;;) {
    const node = await findNode(context, name);
    if (!node || !applies(node)) return;
    const metadata = { resourceVersion: node.metadata.resourceVersion, annotations: { [MARK]: time } };
    try {
      await new Api(context).patch({ ...NODES, name }, { metadata, spec: { unschedulable: time ? true : null } });
      return;
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
    }
  }
}

export const cordonNode = (context: ReadContext, name: string, time: LiftTime): Promise<void> =>
  setCordon(context, name, time, (node) => mayClaim(node, time) && ownCordon(node) !== time);

export function isLiftable(node: KubeObject, which: LiftTime | "any"): boolean {
  const own = ownCordon(node);
  return own !== undefined && (which === "any" || which === own);
}

export const liftCordon = (context: ReadContext, name: string, which: LiftTime | "any"): Promise<void> =>
  setCordon(context, name, null, (node) => isLiftable(node, which));

export const uncordonUndo = (node: string, own: "success" | "later"): Undo => ({
  title: `uncordon ${node}`,
  step: { uncordon: { node, own } },
  when: own,
});
