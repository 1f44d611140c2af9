import type { RunEvent } from "../engine/events.ts";
import { RunLog } from "./log.ts";
import { flushOutput, write } from "./output.ts";
import { print } from "./print.ts";
import { formatSummary, type Sitting } from "./summary.ts";
import { toJson } from "./text.ts";

export interface RunReporter {
  event(this: void, event: RunEvent): void;
  /** Leaves the terminal to `work`, which asks a person something. Questions take turns. */
  pause<T>(this: void, work: () => Promise<T>): Promise<T>;
  close(this: void): Promise<void>;
}

interface View {
  event(event: RunEvent): void;
  setPaused?(paused: boolean): void;
  /** Draws nothing more. */
  stop?(): void;
  close?(): void | Promise<void>;
}

async function viewFor(format: "text" | "json"): Promise<View> {
  if (format === "json") return { event: (event) => write(process.stdout, `${toJson(event)}\n`) };
  const { isTTY, columns } = process.stdout;
  // A terminal with no size is some program's recording, which cannot be redrawn.
  if (!isTTY || !columns || process.env.TERM === "dumb") return new RunLog();
  const { LiveView } = await import("./live.ts");
  return new LiveView();
}

/** `stateDir` is the --state-dir that was given, if any: the commands that the summary suggests need it too. */
export async function createRunReporter(
  format: "text" | "json",
  { stateDir }: { stateDir?: string } = {},
): Promise<RunReporter> {
  const view = await viewFor(format);
  const sitting: Sitting = { notes: [], stateDir };
  let turn: Promise<unknown> = Promise.resolve();
  return {
    event(event) {
      view.event(event);
      if (format === "json") return;
      if (event.type === "run-started") sitting.start = event;
      if (event.type === "note") sitting.notes.push(event);
      if (event.type !== "run-finished") return;
      view.stop?.();
      print(`\n${formatSummary(event, sitting)}`);
    },
    pause(work) {
      const answer = turn.then(() => {
        view.setPaused?.(true);
        return work().finally(() => view.setPaused?.(false));
      });
      turn = answer.catch(() => {});
      return answer;
    },
    async close() {
      await view.close?.();
      await flushOutput();
    },
  };
}
