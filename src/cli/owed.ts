import { RunStore } from "../journal/store.ts";
import { formatLeftovers } from "../report/leftovers.ts";
import { printError } from "../report/print.ts";
import { leftoversIn } from "../runtime/leftovers.ts";

export function sayWhatIsOwed(stateDir: string): void {
  const owed = leftoversIn(new RunStore(stateDir)).filter(({ state }) => state === "owed");
  if (owed.length > 0)
    printError(`${formatLeftovers(owed)}\n\`keelhaul undo\` puts it back, and so does the next run.\n\n`);
}
