import type { RunEnd } from "../engine/engine.ts";
import { askPassword, canAsk, confirm } from "../report/prompt.ts";
import { createRunReporter } from "../report/run.ts";
import type { RunOptions } from "../runtime/sit.ts";
import { EXIT } from "./exit-codes.ts";
import type { Flags } from "./flags.ts";

let password: Promise<string> | undefined;

/** Once for the whole command, although the preview and the run each make their own connections. */
export const passwordAsker = () => (canAsk() ? (prompt: string) => (password ??= askPassword(prompt)) : undefined);

/** Shows a run, a resume or an undo as it goes, and gives its exit code. */
export async function withReporter(
  flags: Flags & { forceLock?: boolean },
  signal: AbortSignal,
  work: (options: RunOptions) => Promise<RunEnd>,
): Promise<number> {
  const reporter = await createRunReporter(flags.output === "json" ? "json" : "text", { stateDir: flags.stateDir });
  const asker = passwordAsker();
  try {
    const { status } = await work({
      signal,
      forceLock: flags.forceLock,
      onEvent: reporter.event,
      askPassword: asker && ((prompt) => reporter.pause(() => asker(prompt))),
      ask: canAsk() ? (question, stop) => reporter.pause(() => confirm(question, stop)) : undefined,
    });
    return EXIT[status];
  } finally {
    await reporter.close();
  }
}
