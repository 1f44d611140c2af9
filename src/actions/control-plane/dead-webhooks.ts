import { z } from "zod";
import { defineAction } from "../../action.ts";
import { findDeadWebhooks, refusedWorkloads } from "../../control-plane/webhooks.ts";
import { noInput, read } from "./shared.ts";

export const deadWebhooks = defineAction({
  name: "dead_webhooks",
  input: z.strictObject({ dead_webhooks: noInput.describe("Finds the webhooks that fail closed and have no backend") }),
  needs: () => ["cluster"],
  describe: () => ({ summary: "look for webhooks that fail closed and have no backend" }),
  async inspect(_input, context) {
    const { dead, around } = await findDeadWebhooks(context);
    const blocking = dead.some(({ deadlocked }) => deadlocked);
    const refused = blocking ? await refusedWorkloads(context, dead, around) : [];
    const named = refused.map(({ kind, metadata: { namespace, name } }) => ({ kind, namespace, name }));
    return read({ dead, blocking, refused: named });
  },
});
