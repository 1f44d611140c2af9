import { RunStore } from "../journal/store.ts";
import { printError } from "../report/print.ts";
import { leftoversIn } from "../runtime/leftovers.ts";
import { stateDirOf } from "../runtime/places.ts";
import { undo } from "../runtime/run.ts";
import { EXIT } from "./exit-codes.ts";
import { type Handler, optionsOf } from "./flags.ts";
import { withReporter } from "./with-reporter.ts";

const undoCommand: Handler<{ kept?: boolean; forceLock?: boolean }> = async ([given], flags, signal) => {
  const store = new RunStore(stateDirOf(flags));
  const { kept } = flags;
  const owing = leftoversIn(store).filter(({ state }) => state === "owed");
  const ids = given ? [store.find(given)] : [...new Set(owing.map(({ run }) => run))].reverse();
  // With nothing owed, the latest run may still be parked, or have kept something.
  if (ids.length === 0)
    ids.push(
      ...store
        .withLeftovers()
        .filter((id) => kept || id === store.latest())
        .slice(-1),
    );
  if (ids.length === 0) printError("Nothing is owed.");
  let code: number = EXIT.done;
  for (const id of ids) {
    code = Math.max(
      code,
      await withReporter(flags, signal, (options) => undo(id, { ...optionsOf(flags), ...options, kept })),
    );
  }
  return code;
};

export default undoCommand;
