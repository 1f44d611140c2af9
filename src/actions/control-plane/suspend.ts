import { z } from "zod";
import { type ApplyContext, defineAction, type Result } from "../../action.ts";
import { deadAmong } from "../../control-plane/aggregated-apis.ts";
import { savedForm, takeAway, whyNotKind, whyNotSuspend } from "../../control-plane/suspension.ts";
import { Refused } from "../../errors.ts";
import { Api } from "../../kube/api.ts";
import { type KubeObject, objectName } from "../../kube/object.ts";

const target = z
  .strictObject({
    kind: z.string().min(1),
    apiVersion: z.string().optional(),
    namespace: z.string().min(1).optional(),
    name: z.string().min(1).optional(),
    selector: z.string().regex(/\S/, "an empty selector would match everything").optional(),
    unavailable: z.boolean().optional().describe("Only the APIServices whose discovery fails right now"),
  })
  .refine(
    ({ name, selector, unavailable }) => name ?? selector ?? unavailable,
    "give a name, a selector or unavailable",
  );

const input = z.strictObject({ suspend: target.describe("The objects to remove until the block ends") });

const resultOf = (objects: KubeObject[]): Result => ({
  objects,
  outputs: { names: objects.map(({ metadata }) => metadata.name) },
});

async function remove(objects: KubeObject[], context: ApplyContext): Promise<Result> {
  for (const object of objects) await takeAway(context, object);
  return resultOf(objects);
}

export const suspend = defineAction<z.infer<typeof input>, KubeObject[]>({
  name: "suspend",
  input,
  needs: () => ["cluster"],
  describe({ suspend: { kind, name, selector } }) {
    const what = name ? `${kind} ${name}` : selector ? `each ${kind} with ${selector}` : `each unavailable ${kind}`;
    return { summary: `remove ${what}, and put it back afterwards`, disruptions: [{ kind: "suspend", target: what }] };
  },

  async inspect({ suspend: { unavailable, ...selection } }, context) {
    const api = new Api(context);
    const { kind } = await api.resource(selection);
    const barred = whyNotKind(kind);
    if (barred) throw new Refused(`a ${kind} cannot be suspended: ${barred}`);
    if (unavailable && kind !== "APIService") throw new Refused(`unavailable selects APIServices, and no ${kind}`);
    const matched = await api.list(selection, { managedFields: true });
    const chosen = unavailable ? (await deadAmong(context, matched)).map(({ object }) => object) : matched;
    for (const object of selection.name ? matched : chosen) {
      const reason = whyNotSuspend(object);
      if (reason) throw new Refused(`${objectName(object)} cannot be suspended: ${reason}`);
    }
    // Putting back one that is on its way out would undo someone's deletion.
    const objects = chosen.filter(({ metadata }) => !metadata.deletionTimestamp).map(savedForm);
    if (objects.length === 0) return { state: "right", note: "nothing matches", result: resultOf([]) };
    const change = {
      summary: `remove ${objects.map(objectName).join(", ")}, and put it back afterwards`,
      disruptions: objects.map((object) => ({ kind: "suspend" as const, target: objectName(object) })),
      undos: objects.map((object) => ({
        title: `restore ${objectName(object)}`,
        step: { unsuspend: object },
        when: "always" as const,
      })),
      memo: objects,
    };
    return { state: "change", change, data: objects };
  },

  apply: (_input, objects, context) => remove(objects, context),
  reattach: (_input, objects, context) => remove(objects as KubeObject[], context),
});
