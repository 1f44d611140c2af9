import type { Note } from "../action.ts";
import { walkWorkflow } from "../engine/engine.ts";
import { type Commitment, PlanBuilder } from "../engine/plan-builder.ts";
import type { Plan } from "../engine/plan-types.ts";
import { Sitting } from "../engine/sitting.ts";
import type { Facts } from "../host/types.ts";
import { RunStore } from "../journal/store.ts";
import type { Workflow } from "../workflow/types.ts";
import { type Connections, type ConnectOptions, connect, identify, worldOf } from "./connections.ts";
import type { Job } from "./job.ts";
import { isOnCluster, leftoversIn } from "./leftovers.ts";

export interface PlanOptions extends Pick<ConnectOptions, "askPassword"> {
  /** Contact nothing. */
  offline?: boolean;
  /** Stands for every host's `facts`. */
  assumedFacts?: Partial<Facts>;
  signal?: AbortSignal;
}

export interface Preview {
  plan: Plan;
  commitments: Commitment[];
  /** If steps fail: all of them are safety rules. */
  refused: boolean;
}

export const tasksOf = ({ tasks }: Workflow) => tasks.map(({ name, needs }) => ({ name, needs }));

/** What a run would do. It changes nothing and takes no lock. */
export async function plan(job: Job, options: PlanOptions = {}): Promise<Plan> {
  return (await preview(job, options)).plan;
}

/** `committing` also gathers what a saved plan holds a run to. */
export async function preview(job: Job, options: PlanOptions, committing = false): Promise<Preview> {
  const notes: Note[] = [];
  const connections = connect(job, { ...options, say: (text) => notes.push({ kind: "info", text }) });
  try {
    const result = await previewOver(connections, job, options, committing);
    result.plan.notes.push(...notes);
    return result;
  } finally {
    await connections.close();
  }
}

export async function previewOver(
  connections: Connections,
  job: Job,
  options: PlanOptions,
  committing: boolean,
): Promise<Preview> {
  const { offline = false, signal = new AbortController().signal } = options;
  const { workflow, params, secrets, invocation } = job;
  const identity = offline ? undefined : await identify(job, connections, signal);
  const here = { identity, inventory: invocation.inventory };
  // With the cluster down its CA is not known, and that is when what is owed matters most.
  const leftovers = leftoversIn(new RunStore(job.stateDir), (history) =>
    identity ? isOnCluster(history, here) : history.latest?.invocation.inventory === here.inventory,
  );
  const builder = new PlanBuilder({ offline, assumedFacts: options.assumedFacts, committing, leftovers });
  const sitting = new Sitting(worldOf(job, connections, "RUN"), { plan: builder }, signal);
  await walkWorkflow(sitting, workflow, params);
  const built = builder.build({ workflow: workflow.name, cluster: identity, tasks: tasksOf(workflow) }, secrets);
  return { plan: built, commitments: builder.commitments, refused: builder.refused };
}

/** Whether a run might change anything. What could not be read might. */
export function hasPendingChanges({ lines, counts, leftovers }: Plan): boolean {
  const mayChange = lines.some(({ changes, state }) => changes && state !== "right" && state !== "skipped");
  return mayChange || counts.unknown > 0 || leftovers.some(({ state }) => state === "owed");
}
