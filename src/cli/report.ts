import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { RunStore } from "../journal/store.ts";
import { renderPlanPage, renderRunPage } from "../report/html/index.ts";
import { print } from "../report/print.ts";
import { stateDirOf } from "../runtime/places.ts";
import { readSavedPlan } from "../runtime/saved-plan.ts";
import { EXIT } from "./exit-codes.ts";
import type { Handler } from "./flags.ts";
import { checkOutFile } from "./out-file.ts";

function pageOf(given: string | undefined, store: RunStore): { page: string; usualFile: string } {
  const saved = given && readSavedPlan(given);
  if (saved) return { page: renderPlanPage(saved.plan), usualFile: `${given}.html` };
  const id = given ? store.find(given) : store.latest();
  return { page: renderRunPage(store.read(id)), usualFile: join(store.stateDir, "runs", id, "report.html") };
}

const report: Handler<{ out?: string }> = async ([given], flags) => {
  const { page, usualFile } = pageOf(given, new RunStore(stateDirOf(flags)));
  const file = flags.out ?? (process.stdout.isTTY ? usualFile : undefined);
  if (file) checkOutFile(file, "page");
  if (file) writeFileSync(file, page, { mode: 0o600 });
  print(file ?? page);
  return EXIT.done;
};

export default report;
