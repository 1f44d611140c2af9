import { z } from "zod";
import { defineAction } from "../../action.ts";
import { Refused, StepFailed } from "../../errors.ts";

const check = z.strictObject({ that: z.string(), message: z.string().optional() });

export const assert = defineAction({
  name: "assert",
  input: z.strictObject({
    assert: z.union([z.string(), z.array(z.union([z.string(), check]))]).describe("A CEL condition, or several"),
    message: z.string().describe("What to say if it is false").optional(),
    refuse: z.boolean().describe("It is a safety rule: exit code 4").optional(),
  }),
  fields: {
    assert: "expression",
    "assert.*": "expression",
    "assert.*.that": "expression",
    "assert.*.message": "lazy",
    message: "lazy",
  },
  needs: () => [],
  describe: ({ assert: checks }) => ({
    summary: typeof checks === "string" ? `check that ${checks.trim()}` : `make ${checks.length} checks`,
    offline: true,
  }),
  async inspect(input, context) {
    const faults: string[] = [];
    for (const each of [input.assert].flat()) {
      const { that, message = input.message } = typeof each === "string" ? { that: each } : each;
      const value = (await context.expression(that))();
      if (typeof value !== "boolean")
        throw new StepFailed(`\`${that}\` must be true or false`, { reason: "expression" });
      if (!value)
        faults.push(message ? (await context.render(message, "message")).trim() : `\`${that.trim()}\` is false`);
    }
    if (faults.length === 0) return { state: "right" };
    const text = [...new Set(faults)].join("\n");
    throw input.refuse ? new Refused(text) : new StepFailed(text, { reason: "assertion" });
  },
});
