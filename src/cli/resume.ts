import { InvalidInput } from "../errors.ts";
import { RunStore } from "../journal/store.ts";
import { printError } from "../report/print.ts";
import { stateDirOf } from "../runtime/places.ts";
import { resume } from "../runtime/run.ts";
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
  const unknownOutcome = flags.rerun ? "rerun" : flags.assumeDone ? "assume-done" : undefined;
  const own = { approve, skip, workflow, unknownOutcome } as const;
  return withReporter(flags, signal, (options) => resume(id, { ...optionsOf(flags), ...own, ...options }));
};

export default resumeCommand;
