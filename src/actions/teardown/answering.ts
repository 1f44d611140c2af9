import { z } from "zod";
import { defineAction } from "../../action.ts";
import { whySilent } from "../../backup/survey.ts";
import { selectHosts } from "../../inventory/index.ts";

export const answering = defineAction<{ answering: string }>({
  name: "answering",
  input: z.strictObject({ answering: z.string().min(1).describe("A host pattern") }),
  needs: () => [],
  describe: ({ answering: pattern }) => ({ summary: `ask which hosts of ${pattern} answer` }),
  async inspect({ answering: pattern }, context) {
    const asking = selectHosts(context.inventory, pattern).map(async (host) => ({
      name: host.name,
      reason: await whySilent(context.shellOn(host), context.signal),
    }));
    const answers = await Promise.all(asking);
    const up = answers.filter(({ reason }) => !reason).map(({ name }) => name);
    return { state: "right", result: { outputs: { up, down: answers.filter(({ reason }) => reason) } } };
  },
});
