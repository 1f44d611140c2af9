import { isAbsolute } from "node:path";
import { InvalidInput } from "../errors.ts";
import { RunStore } from "../journal/store.ts";
import { printError } from "../report/print.ts";
import { stateDirOf } from "../runtime/places.ts";
import { resume } from "../runtime/run.ts";
import { readText } from "../source/text.ts";
import { EXIT } from "./exit-codes.ts";
import { type Handler, optionsOf } from "./flags.ts";
import { withReporter } from "./with-reporter.ts";

interface ResumeFlags {
  approve?: boolean;
  skip?: string[];
  workflow?: string;
  rerun?: boolean;
  assumeDone?: boolean;
  forceLock?: boolean;
}

/** Whoever has just mended a workflow expects the resume to use it. */
function sayWhatWasEdited(sources: Record<string, string>): void {
  const isEdited = (path: string) => {
    try {
      return isAbsolute(path) && readText(path) !== sources[path];
    } catch {
      // The run has its own copy, so it needs none that can be read here.
      return false;
    }
  };
  const edited = Object.keys(sources).filter(isEdited);
  if (edited.length === 0) return;
  printError(`Edited since the run began: ${edited.join(", ")}\nEdits count only with \`resume --workflow FILE\`.\n\n`);
}

const resumeCommand: Handler<ResumeFlags> = async ([given], flags, signal) => {
  const store = new RunStore(stateDirOf(flags));
  // Never an older run unasked: the cluster has moved on since it stopped.
  const id = given ? store.find(given) : store.latest();
  if (store.summary(id)?.status === "done") {
    const stopped = given
      ? undefined
      : store.summaries().findLast(({ status }) => status !== "done" && status !== "undone");
    if (stopped) {
      throw new InvalidInput({
        message: `the latest run, ${id}, has finished`,
        hint: `name an older one: keelhaul resume ${stopped.run}`,
      });
    }
    printError(`Run ${id} has finished, so there is nothing to resume.`);
    return EXIT.done;
  }
  const { approve, skip, workflow } = flags;
  if (!workflow) sayWhatWasEdited(store.sources(id));
  const unknownOutcome = flags.rerun ? "rerun" : flags.assumeDone ? "assume-done" : undefined;
  const own = { approve, skip, workflow, unknownOutcome } as const;
  return withReporter(flags, signal, (options) => resume(id, { ...optionsOf(flags), ...own, ...options }));
};

export default resumeCommand;
