import { z } from "zod";
import { defineAction } from "../../action.ts";

export const approve = defineAction({
  name: "approve",
  input: z.strictObject({ approve: z.string().describe("The question for a person") }),
  needs: () => [],
  timeout: 24 * 3_600_000,
  describe: (input) => ({ summary: `ask: ${input.approve}`, offline: true }),
  inspect: async () => ({ state: "waiting", reason: "a person's approval" }),
  async wait(input, context) {
    const by = await context.approval(input.approve);
    context.note({ kind: "info", text: `${by} approved: ${input.approve}` });
    return { outputs: { by } };
  },
});
