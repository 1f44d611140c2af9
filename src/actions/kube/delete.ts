import { z } from "zod";
import { type ApplyContext, defineAction, type Disruption, type Result } from "../../action.ts";
import { mapFew } from "../../async.ts";
import { describeGate } from "../../gate/index.ts";
import { Api } from "../../kube/api.ts";
import { sha256 } from "../../kube/authority.ts";
import { type KubeObject, objectName } from "../../kube/object.ts";
import { selectionOf } from "../../kube/paths.ts";
import { goneGate, nameObjects, passGate } from "./gating.ts";
import { withoutValues } from "./secrets.ts";
import {
  hasOneName,
  isNarrowed,
  NARROWED,
  ONE_NAME,
  readForChange,
  selectionFields,
  selectionShape,
  targetOf,
} from "./selection.ts";

const input = z.strictObject({
  delete: z
    .strictObject({
      ...selectionShape,
      wait: z.boolean().default(true).describe("Wait until the objects are gone"),
      cascade: z.enum(["background", "foreground", "orphan"]).default("background"),
      grace_seconds: z.int().min(0).optional(),
    })
    .refine(hasOneName, ONE_NAME)
    .refine(isNarrowed, NARROWED),
});

type Step = z.infer<typeof input>;

const PROPAGATION = { background: "Background", foreground: "Foreground", orphan: "Orphan" } as const;

const irreversible = (what: string): Disruption => ({ kind: "irreversible", target: `delete ${what}` });

async function remove(step: Step, objects: KubeObject[], context: ApplyContext): Promise<Result> {
  const { wait, cascade, grace_seconds: gracePeriodSeconds } = step.delete;
  const api = new Api(context);
  await mapFew(objects, (object) =>
    api.delete(selectionOf(object), {
      uid: object.metadata.uid,
      propagation: PROPAGATION[cascade],
      gracePeriodSeconds,
    }),
  );
  if (wait) await passGate(goneGate(objects), context);
  return { objects };
}

export const deleteObjects = defineAction<Step, KubeObject[]>({
  name: "delete",
  input,
  fields: selectionFields("delete"),
  needs: () => ["cluster"],
  describe(step) {
    const what = describeGate({ targets: [targetOf(step.delete)] });
    return { summary: `delete ${what}`, disruptions: [irreversible(what)] };
  },

  async inspect(step, context) {
    const objects = (await readForChange(new Api(context), step.delete)).map(withoutValues);
    const isUnderWay =
      step.delete.grace_seconds === undefined && objects.every(({ metadata }) => metadata.deletionTimestamp);
    if (objects.length === 0 || (isUnderWay && !step.delete.wait)) {
      return { state: "right", note: "nothing to delete", result: { objects: [] } };
    }
    const change = {
      summary: `delete ${nameObjects(objects)}`,
      detail: objects.length > 1 ? objects.map(objectName).join("\n") : undefined,
      disruptions: objects.map((object) => irreversible(objectName(object))),
      basis: sha256(objects.map(({ metadata }) => metadata.uid).join()),
      memo: objects.map(({ apiVersion, kind, metadata: { name, namespace, uid } }) => ({
        apiVersion,
        kind,
        metadata: { name, namespace, uid },
      })),
    };
    return { state: "change", change, data: objects };
  },

  apply: remove,
  // The same objects again: a fresh look would also take their replacements.
  reattach: (step, memo, context) => remove(step, memo as KubeObject[], context),
});
