import { z } from "zod";
import { defineAction } from "../../action.ts";

export const letValues = defineAction({
  name: "let",
  input: z.strictObject({ let: z.record(z.string(), z.unknown()).describe("Values to keep in `outputs`") }),
  needs: () => [],
  describe: (input) => ({ summary: `work out ${Object.keys(input.let).join(", ")}`, offline: true }),
  inspect: async (input) => ({ state: "right", result: { outputs: input.let } }),
});
