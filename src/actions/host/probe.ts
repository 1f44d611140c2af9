import { z } from "zod";
import { defineAction } from "../../action.ts";
import { checkExit, firstLine, scriptOptions, stepResult } from "./script.ts";

const input = z.strictObject({
  probe: z.string().min(1).describe("POSIX shell that only reads. It also runs in a plan"),
  check: z.boolean().optional().describe("A non-zero exit fails the step"),
  ...scriptOptions,
});

export const probe = defineAction<z.infer<typeof input>>({
  name: "probe",
  input,
  fields: { probe: "script", "env.*": "text", stdin: "text" },
  needs: () => ["host"],
  describe: ({ probe: script }) => ({ summary: `probe ${firstLine(script)}`, detail: script }),
  async inspect({ probe: script, env, stdin, check, parse }, context) {
    const result = await context.shell.probe({ script, env, stdin, signal: context.signal });
    if (check) checkExit(script, result);
    return { state: "right", result: stepResult(script, result, parse, context) };
  },
});
