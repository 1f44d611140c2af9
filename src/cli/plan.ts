import { formatPlan, type PlanFormat } from "../report/plan.ts";
import { print, printError, printJson } from "../report/print.ts";
import { hasPendingChanges, type Preview, preview } from "../runtime/plan.ts";
import { checkSavedPlan, savePlan } from "../runtime/saved-plan.ts";
import { EXIT } from "./exit-codes.ts";
import type { Handler } from "./flags.ts";
import { loadJob } from "./load-job.ts";
import { checkOutFile } from "./out-file.ts";
import { passwordAsker } from "./with-reporter.ts";

interface PlanFlags {
  offline?: boolean;
  out?: string;
  exitCode?: boolean;
  verbose?: boolean;
}

export const exitCodeOfFaults = ({ refused }: Preview) => (refused ? EXIT.refused : EXIT.failed);

const planCommand: Handler<PlanFlags> = async ([workflow = ""], flags, signal) => {
  const { job, saved } = await loadJob(workflow, flags);
  const { out, output, verbose, offline = saved?.plan.offline } = flags;
  if (out) checkOutFile(out, "plan");
  const result = await preview(job, { offline, signal, askPassword: passwordAsker() }, Boolean(out ?? saved));
  const { plan } = result;
  if (saved) checkSavedPlan(saved, job, result);
  if (output === "json") printJson(plan);
  else if (output === "html") print((await import("../report/html/index.ts")).renderPlanPage(plan));
  else print(formatPlan(plan, output as PlanFormat, { verbose }));
  if (plan.counts.fails > 0) return exitCodeOfFaults(result);
  if (out) {
    savePlan(out, job, result);
    printError(`Saved. To carry it out: keelhaul run ${out}`);
  }
  return flags.exitCode && hasPendingChanges(plan) ? EXIT.pending : EXIT.done;
};

export default planCommand;
