import { isOwed, leftoverOf } from "../journal/history.ts";
import type { Names } from "../workflow/expression/values.ts";
import { withHostNames } from "../workflow/expression/values.ts";
import type { Workflow } from "../workflow/types.ts";
import { Failed, isHalt, Parked } from "./control.ts";
import type { EventOf, Failure, RunStatus } from "./events.ts";
import { reportFailure } from "./failure.ts";
import { type Outcome, refOf, rootFrame } from "./frame.ts";
import type { Entry } from "./ledger.ts";
import type { Sitting } from "./sitting.ts";
import { runWorkflow } from "./tasks.ts";
import { adopt, isAbandoned, settle } from "./undos.ts";
import { walk } from "./walk.ts";

export type RunEnd = Omit<EventOf<"run-finished">, "time">;

function frameOf(sitting: Sitting, workflow: Workflow) {
  const { hostViews, gone, world } = sitting;
  const run = { id: world.runId, state_dir: world.stateDir, limited: world.limit !== undefined };
  return rootFrame(sitting, workflow.name, workflow.file, {
    groups: hostViews.groups(),
    live: hostViews.groups(gone),
    run,
  });
}

/** A whole workflow, in a plan or a run. */
export function walkWorkflow(sitting: Sitting, workflow: Workflow, params: Names): Promise<Outcome> {
  return runWorkflow(frameOf(sitting, workflow), workflow, params, walk, true);
}

/** Puts this run's undos from earlier sittings back in the ledger. */
function ownDebts(sitting: Sitting): Entry[] {
  const { debts, closed } = sitting.history;
  for (const debt of debts.values()) sitting.ledger.add({ ...debt, sealed: true, closed: closed.has(debt.undo.block) });
  return sitting.ledger.all();
}

/** A run or a resume: what is owed from before, the workflow, then whatever is still owed. */
export async function execute(sitting: Sitting, workflow: Workflow, params: Names): Promise<RunEnd> {
  const { abandoned } = sitting.history;
  const isOverdue = (entry: Entry) => !entry.closed && isOwed(entry) && abandoned.has(entry.undo.block);
  const overdue = ownDebts(sitting).filter(isOverdue);
  announceRestarts(sitting);
  await settle(sitting, [...(await adopt(sitting)).filter(isAbandoned), ...overdue], undefined, true);

  let outcome: Outcome | undefined;
  let halt: unknown;
  try {
    outcome = await walkWorkflow(sitting, workflow, params);
  } catch (error) {
    const frame = frameOf(sitting, workflow);
    halt = isHalt(error)
      ? error
      : reportFailure(frame, refOf(frame, "outputs"), { file: workflow.file, line: 1 }, error);
  }

  await adopt(sitting);
  const parked = halt instanceof Parked;
  const wentWell = ({ undo, from }: Entry) => !from && outcome !== undefined && !sitting.gone.has(undo.host ?? "");
  const last = sitting.ledger.all().filter((entry) => {
    if (entry.from) return isAbandoned(entry);
    // Its block may not have been entered again, as when the node that it cordoned is now up to date.
    return entry.due || (!parked && isOwed(entry)) || (entry.undo.when === "success" && wentWell(entry));
  });
  await settle(sitting, last, undefined, true);
  return endOf(sitting, halt, (withHostNames(outcome?.outputs) ?? {}) as Names);
}

/** `keelhaul undo`: only what this run still owes, and on request what it kept. */
export async function putBack(sitting: Sitting, kept: boolean): Promise<RunEnd> {
  await settle(
    sitting,
    ownDebts(sitting).filter((entry) => kept || isOwed(entry)),
    undefined,
    true,
  );
  return endOf(sitting, undefined, {});
}

function announceRestarts(sitting: Sitting): void {
  const { abandoned, touched, finished } = sitting.history;
  const isRedone = (block: string) => {
    const next = block.replace(/(?:\/#(\d+))?$/, (_, attempt = "1") => `/#${Number(attempt) + 1}`);
    return touched.has(next) || finished.has(next) || abandoned.has(next);
  };
  for (const block of [...abandoned].filter((key) => !isRedone(key))) {
    const [task] = block.split("/");
    const host = /.*\/@([^/]+)/.exec(block)?.[1];
    const text = `a block of ${task} was undone, so it starts again from its first step`;
    sitting.emit({ type: "note", kind: "info", task, host, text });
  }
}

function endOf(sitting: Sitting, halt: unknown, outputs: Names): RunEnd {
  const { ledger, tolerated, interrupted, world, changes, approvals } = sitting;
  const failures: Failure[] = [...(halt instanceof Failed ? halt.failures : []), ...tolerated];
  const parked = halt instanceof Parked;
  const shown = ledger.all().filter((entry) => !entry.from || isAbandoned(entry));
  const leftovers = shown.map((entry) => leftoverOf(entry, parked && !entry.from));
  const owes = leftovers.some(({ run, state }) => state === "owed" && run === world.runId);
  let status: RunStatus = halt !== undefined || failures.length > 0 || owes ? "failed" : "done";
  if (parked) status = "parked";
  if (halt instanceof Failed && halt.refused) status = "refused";
  if (halt !== undefined && interrupted.aborted) status = "interrupted";
  return { type: "run-finished", run: world.runId, status, changes, failures, leftovers, approvals, outputs };
}
