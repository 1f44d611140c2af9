import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { StepFailed } from "../../errors.ts";
import type { CommandResult } from "../../host/types.ts";
import { checkExit, firstLine, scriptOptions, stepResult } from "./script.ts";

const input = z.strictObject({
  run: z.string().min(1).describe("POSIX shell that changes something. It stops at the first failing command"),
  unless: z.string().min(1).optional().describe("A probe that exits 0 when there is nothing to do"),
  disrupts: z
    .strictObject({
      kind: z.enum(["drain", "reboot", "restart", "poweroff", "suspend", "irreversible"]),
      target: z.string().min(1),
    })
    .optional()
    .describe("Lists the step among the disruptions at the top of a plan"),
  ...scriptOptions,
});

type Input = z.infer<typeof input>;

async function isDone({ unless, env }: Input, context: ReadContext): Promise<boolean> {
  if (!unless) return false;
  const { exit } = await context.shell.probe({ script: unless, env, signal: context.signal });
  return exit === 0;
}

const finish = (step: Input, result: CommandResult, context: ReadContext) =>
  stepResult(step.run, checkExit(step.run, result), step.parse, context);

export const run = defineAction<Input>({
  name: "run",
  input,
  fields: { run: "script", unless: "script", "env.*": "text", stdin: "text" },
  needs: () => ["host"],
  describe: ({ run: script, unless, disrupts }) => ({
    summary: `run ${firstLine(script)}`,
    detail: script,
    disruptions: disrupts && [disrupts],
    offline: !unless,
  }),
  async inspect(step, context) {
    if (await isDone(step, context)) return { state: "right", result: { exit: 0, stdout: "" } };
    return { state: "change", change: {}, data: undefined };
  },
  async apply(step, _, context) {
    const { signal } = context;
    try {
      const command = { script: step.run, env: step.env, stdin: step.stdin, signal };
      return finish(step, await context.shell.runOnce(context.key, command), context);
    } catch (error) {
      const lost = error instanceof StepFailed && error.detail.reason === "unknown-outcome" && !signal.aborted;
      if (!lost || !step.unless) throw error;
      if (await isDone(step, context)) return {};
      const message = "a reboot or a kill cut the command short, and `unless` says that its work is not done";
      throw new StepFailed(message, { ...error.detail, reason: "command" });
    }
  },
  async reattach(step, _, context) {
    const result = await context.shell.attach(context.key, context.signal);
    if (typeof result === "object") return finish(step, result, context);
    if (result === "never-started" || step.unless) return undefined;
    const message = "a reboot or a kill cut the command short, and it has no `unless` that could tell how far it got";
    throw new StepFailed(message, { reason: "unknown-outcome", command: step.run });
  },
});
