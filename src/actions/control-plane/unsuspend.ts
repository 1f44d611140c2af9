import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { abandoned, copyOf, putBack } from "../../control-plane/suspension.ts";
import { Api } from "../../kube/api.ts";
import { hasStatus } from "../../kube/errors.ts";
import { type KubeObject, objectName } from "../../kube/object.ts";
import { selectionOf } from "../../kube/paths.ts";
import { savedObject } from "./shared.ts";

const input = z.strictObject({
  unsuspend: z.union([
    z.literal("abandoned").describe("All that other runs suspended and left in the cluster"),
    savedObject,
  ]),
});

async function owed(context: ReadContext, object: KubeObject): Promise<KubeObject[]> {
  const api = new Api(context);
  const [live, copy] = await Promise.all([
    api.get(selectionOf(object)),
    api.get(copyOf(object)).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
    }),
  ]);
  return live && !live.metadata.deletionTimestamp && !copy ? [] : [object];
}

export const unsuspend = defineAction<z.infer<typeof input>, KubeObject[]>({
  name: "unsuspend",
  input,
  needs: () => ["cluster"],
  describe: ({ unsuspend: which }) => ({
    summary: `restore ${which === "abandoned" ? "what other runs left suspended" : objectName(which)}`,
  }),
  async inspect({ unsuspend: which }, context) {
    const objects = await (which === "abandoned" ? abandoned(context) : owed(context, which));
    if (objects.length === 0) return { state: "right", result: { outputs: { restored: [] } } };
    return { state: "change", change: { summary: `restore ${objects.map(objectName).join(", ")}` }, data: objects };
  },
  async apply(_input, objects, context) {
    for (const object of objects) await putBack(context, object);
    return { outputs: { restored: objects.map(objectName) } };
  },
});
