import { type Job, load } from "../runtime/job.ts";
import { readSavedPlan, type SavedPlan } from "../runtime/saved-plan.ts";
import { type Flags, optionsOf } from "./flags.ts";

/** A workflow, or a saved plan with the arguments that it was made with wherever none is given now. */
export async function loadJob(workflow: string, flags: Flags): Promise<{ job: Job; saved?: SavedPlan }> {
  const options = optionsOf(flags);
  const saved = readSavedPlan(workflow);
  if (!saved) return { job: await load({ ...options, workflow }) };
  const { invocation } = saved;
  const { inventory = invocation.inventory ?? "", limit = invocation.limit } = options;
  const { kubeconfig = invocation.kubeconfig, context = invocation.context } = options;
  const recorded = { workflow: invocation.workflow, inventory, limit, kubeconfig, context };
  return { job: await load({ ...options, ...recorded }, { invocation }), saved };
}
