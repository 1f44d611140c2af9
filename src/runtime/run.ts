import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { execute, putBack, type RunEnd } from "../engine/engine.ts";
import { InvalidInput } from "../errors.ts";
import { selectHosts } from "../inventory/index.ts";
import { History } from "../journal/history.ts";
import { RunStore } from "../journal/store.ts";
import { Sources } from "../workflow/sources.ts";
import type { Connections } from "./connections.ts";
import { type Job, type LoadOptions, load } from "./job.ts";
import { stateDirOf } from "./places.ts";
import { previewOver } from "./plan.ts";
import { checkSavedPlan, type SavedPlan } from "./saved-plan.ts";
import { type RunOptions, type SittingPlan, sit } from "./sit.ts";

/** Runs a workflow. It throws only if the run cannot begin; how it ended is in the result. */
export function run(job: Job, options: RunOptions & { saved?: SavedPlan } = {}): Promise<RunEnd> {
  const { saved, signal } = options;
  const check = async (connections: Connections) => {
    if (saved)
      checkSavedPlan(saved, job, await previewOver(connections, job, { signal, offline: saved.plan.offline }, true));
  };
  const work: SittingPlan["work"] = (sitting) => execute(sitting, job.workflow, job.params);
  return sit(job, { id: RunStore.newId(), kind: "run", check, work }, options);
}

export interface ResumeOptions extends RunOptions, Omit<LoadOptions, "workflow"> {
  /** A corrected workflow, instead of the one that the run began with. */
  workflow?: string;
  /** Agree to what the run is parked on. */
  approve?: boolean;
  /** Host patterns to go on without. */
  skip?: string[];
  /** What to do with a change whose outcome nobody can tell. */
  unknownOutcome?: "rerun" | "assume-done";
}

/** Finishes a stopped run. */
export function resume(id: string, options: ResumeOptions = {}): Promise<RunEnd> {
  return reopen(id, options, (job, history) => {
    if (history.completed) throw new InvalidInput(`run ${id} has finished, so there is nothing to resume`);
    const skip = (options.skip ?? []).flatMap((pattern) => selectHosts(job.inventory, pattern).map(({ name }) => name));
    const { approve, unknownOutcome } = options;
    return {
      kind: "resume",
      approve,
      skip,
      unknownOutcome,
      work: (sitting) => execute(sitting, job.workflow, job.params),
    };
  });
}

/** Only puts back what a stopped run still owes; with `kept`, also what it left on purpose. */
export function undo(id: string, options: ResumeOptions & { kept?: boolean } = {}): Promise<RunEnd> {
  return reopen(
    id,
    options,
    () => ({ kind: "undo", work: (sitting) => putBack(sitting, options.kept ?? false) }),
    true,
  );
}

async function reopen(
  id: string,
  options: ResumeOptions,
  planFor: (job: Job, history: History) => Omit<SittingPlan, "id">,
  lenient = false,
): Promise<RunEnd> {
  const stateDir = stateDirOf(options);
  const store = new RunStore(stateDir);
  const opened = store.open(store.find(id));
  const history = new History(opened.events.splice(0));
  let job: Job;
  let plan: Omit<SittingPlan, "id">;
  try {
    const invocation = history.latest?.invocation;
    if (!invocation) throw new InvalidInput(`run ${id} ended before it began; run its workflow again`);
    const { workflow, inventory, limit, kubeconfig, context } = invocation;
    const sources = new Sources(options.workflow ? {} : store.sources(store.find(id)));
    job = await load(
      {
        ...options,
        stateDir,
        workflow: options.workflow ?? workflow,
        inventory: options.inventory ?? inventoryNow(inventory, stateDir),
        limit: options.limit ?? limit,
        kubeconfig: options.kubeconfig ?? kubeconfig,
        context: options.context ?? context,
      },
      { invocation, sources, lenient },
    );
    plan = planFor(job, history);
  } catch (error) {
    await opened.close(history.debts.size > 0);
    throw error;
  }
  return sit(job, { ...plan, id: store.find(id), opened: { run: opened, history } }, options);
}

/** A state folder that has moved has usually moved with its inventory. "" is none. */
function inventoryNow(recorded: string | undefined, stateDir: string): string {
  if (!recorded || existsSync(recorded)) return recorded ?? "";
  const beside = join(dirname(stateDir), basename(recorded));
  if (existsSync(beside)) return beside;
  throw new InvalidInput({
    message: `this run's inventory was ${recorded}, which is not here`,
    hint: "name it with -i",
  });
}
