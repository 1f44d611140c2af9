import { z } from "zod";
import type { Inspection, ReadContext, Result } from "../../action.ts";
import { isUnreachable, Pending, poll } from "../../poll.ts";

/** The value of an action that takes no input: `layout: {}`. */
export const noInput = z.union([z.strictObject({}), z.literal(true), z.null()]);

export const componentNames = z
  .union([z.string().min(1), z.array(z.string().min(1)).min(1)])
  .describe("A static pod's name, a list of them, or all: the control plane's own on this host");

export const savedObject = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string() }),
});

export const listed = (names: string | string[]): string =>
  names === "all" ? "the control plane" : [names].flat().join(", ");

export const read = (outputs: object): Inspection<undefined> => ({
  state: "right",
  result: { outputs: { ...outputs } },
});

/** A gate's `inspect` and `wait`, from one check. `start` runs once for each, so the check may keep a connection. */
export function polledGate<Input>(
  what: (input: Input) => string,
  start: (input: Input, context: ReadContext) => () => Promise<Result | Pending>,
) {
  return {
    async inspect(input: Input, context: ReadContext): Promise<Inspection<undefined>> {
      try {
        const answer = await start(input, context)();
        return answer instanceof Pending
          ? { state: "waiting", reason: answer.reason }
          : { state: "right", result: answer };
      } catch (error) {
        if (isUnreachable(error)) return { state: "waiting", reason: error.message };
        throw error;
      }
    },
    wait(input: Input, context: ReadContext): Promise<Result> {
      const progress = (reason: string) => context.progress(reason);
      return poll(start(input, context), { what: what(input), signal: context.signal, interval: 400, progress });
    },
  };
}
