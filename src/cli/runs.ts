import { formatDuration } from "../duration.ts";
import { RunStore } from "../journal/store.ts";
import { print, printJson, printTable } from "../report/print.ts";
import { leftoversIn } from "../runtime/leftovers.ts";
import { stateDirOf } from "../runtime/places.ts";
import { EXIT } from "./exit-codes.ts";
import type { Handler } from "./flags.ts";

const runs: Handler = async (_, flags) => {
  const store = new RunStore(stateDirOf(flags));
  const leftovers = leftoversIn(store);
  const summaries = store
    .summaries()
    .map((summary) => ({ ...summary, leftovers: leftovers.filter(({ run }) => run === summary.run) }));
  if (flags.output === "json") printJson(summaries);
  else if (summaries.length === 0) print(`No runs are recorded in ${store.stateDir}.`);
  else {
    const rows = summaries.map(({ run, workflow, status, started, milliseconds, user, leftovers: left }) => {
      const counts = ["owed", "kept"].map((state) => `${left.filter((each) => each.state === state).length} ${state}`);
      const time = new Date(started).toISOString().replace(/T(.{8}).*/, " $1");
      return [
        run,
        workflow,
        status,
        time,
        formatDuration(milliseconds),
        user,
        counts.filter((text) => !text.startsWith("0")).join(", "),
      ];
    });
    printTable(["RUN", "WORKFLOW", "STATUS", "STARTED (UTC)", "TOOK", "BY", "UNDOS"], rows);
  }
  return EXIT.done;
};

export default runs;
