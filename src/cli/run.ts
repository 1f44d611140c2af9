import { Refused } from "../errors.ts";
import { formatPlan } from "../report/plan.ts";
import { print, printError } from "../report/print.ts";
import { canAsk, confirm } from "../report/prompt.ts";
import { hasPendingChanges, preview } from "../runtime/plan.ts";
import { run } from "../runtime/run.ts";
import { checkSavedPlan } from "../runtime/saved-plan.ts";
import type { Handler } from "./flags.ts";
import { loadJob } from "./load-job.ts";
import planCommand, { exitCodeOfFaults } from "./plan.ts";
import { passwordAsker, withReporter } from "./with-reporter.ts";

interface RunFlags {
  yes?: boolean;
  dryRun?: boolean;
  forceLock?: boolean;
  verbose?: boolean;
}

const runCommand: Handler<RunFlags> = async (args, flags, signal) => {
  if (flags.dryRun) return planCommand(args, flags, signal);
  const { job, saved } = await loadJob(args[0] ?? "", flags);
  if (!flags.yes) {
    if (!canAsk())
      throw new Refused("There is no terminal to ask on. Pass --yes to run, or use `keelhaul plan` to preview.");
    const result = await preview(
      job,
      { signal, askPassword: passwordAsker(), offline: saved?.plan.offline },
      saved !== undefined,
    );
    const { plan } = result;
    if (saved) checkSavedPlan(saved, job, result);
    (flags.output === "json" ? printError : print)(formatPlan(plan, "text", { verbose: flags.verbose }));
    if (plan.counts.fails > 0) return exitCodeOfFaults(result);
    const isHarmless = !hasPendingChanges(plan) && plan.counts.waits === 0;
    if (!isHarmless && !(await confirm(`Run ${plan.workflow}?`, signal))) throw new Refused("Nothing was run.");
  }
  return withReporter(flags, signal, (options) => run(job, { ...options, saved }));
};

export default runCommand;
