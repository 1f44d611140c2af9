import { messageOf, StepFailed } from "../errors.ts";
import { isOwed, undoKey } from "../journal/history.ts";
import { localPath } from "../workflow/sources.ts";
import { carryOut } from "./carry-out.ts";
import { readContext } from "./context.ts";
import { Failed, Parked } from "./control.ts";
import { Deadline } from "./deadline.ts";
import type { OwedUndo } from "./events.ts";
import { type Frame, type Outcome, Pin, refOf, rootFrame, type Work, within } from "./frame.ts";
import type { Entry } from "./ledger.ts";
import { pause } from "./pause.ts";
import type { Sitting } from "./sitting.ts";
import { fillingOf } from "./values.ts";

/** An undo from before this sitting gets this long to answer, so that it cannot hold up a rescue. */
const REACH_MS = 6000;

/** Runs a block, and then its undos. A block that an earlier sitting undid starts again, as a new attempt. */
export async function withUndos(outer: Frame, work: Work): Promise<Outcome> {
  const { sitting } = outer;
  if (outer.deferring || sitting.plan) return work(outer);
  const { abandoned, closed } = sitting.history;
  let frame = outer;
  for (let attempt = 2; abandoned.has(frame.key); attempt++) frame = { ...within(outer, `#${attempt}`), pin: Pin.none };
  frame = { ...frame, block: frame.key, pin: closed.has(frame.key) ? Pin.gates : frame.pin };
  let outcome: Outcome;
  try {
    outcome = await work(frame);
  } catch (error) {
    if (!(error instanceof Parked)) await settle(sitting, sitting.ledger.of(frame.key).filter(isOwed), frame);
    throw error;
  }
  const entries = sitting.ledger.of(frame.key);
  if (entries.length === 0) return outcome;
  for (const entry of entries) {
    entry.closed = true;
    if (entry.undo.when === "failure") finish(sitting, entry, "dropped");
  }
  const due = entries.filter(({ undo }) => undo.when === "always" || undo.when === "success");
  await settle(sitting, due, frame);
  const failed = due.filter(({ undo }) => sitting.ledger.get(undo.id));
  if (failed.length === 0) return outcome;
  // Going on would leave this host half restored, and then do the same to the next.
  if (!frame.shielded) sitting.stop();
  const failures = failed.map(({ undo, fault }) => ({
    ...refOf(frame, `undo: ${undo.title}`),
    reason: "other" as const,
    message: fault ?? "it did not finish",
  }));
  throw new Failed(failures, { final: true });
}

/** Newest first. One that fails stays owed, and the rest still run. */
export async function settle(sitting: Sitting, entries: Entry[], from?: Frame, cautious = false): Promise<void> {
  const unreached = new Set<string>();
  for (const entry of entries.toReversed()) {
    const { id, title, task, host, at, block } = entry.undo;
    if (!sitting.ledger.get(id) || unreached.has(at ?? host ?? "")) continue;
    if (cautious && !(await isReachable(sitting, entry))) {
      unreached.add(at ?? host ?? "");
      continue;
    }
    entry.due = true;
    sitting.emit(
      { type: "undo-started", id, title, task, host, abandons: entry.closed ? undefined : block },
      entry.from,
    );
    if (!entry.closed && !entry.from) sitting.history.abandoned.add(block);
    await entry.from?.flush().catch(() => {});
    try {
      await runUndo(sitting, entry, from);
      finish(sitting, entry, "done");
    } catch (error) {
      const mayShow = error instanceof StepFailed && !entry.undo.secret;
      const output = mayShow && error.detail.output?.trim().split("\n").at(-1);
      entry.fault = output ? `${messageOf(error)}: ${output}` : messageOf(error);
      finish(sitting, entry, "failed");
    }
  }
}

function finish(sitting: Sitting, entry: Entry, status: "done" | "failed" | "dropped"): void {
  const { id, title, task, host } = entry.undo;
  const message = status === "failed" ? entry.fault : undefined;
  sitting.history.open.delete(undoKey(id));
  if (status !== "failed") sitting.ledger.remove(entry);
  sitting.emit({ type: "undo-finished", id, title, task, host, status, message }, entry.from);
}

function callOf(sitting: Sitting, entry: Entry, timeout?: number, from?: Frame) {
  const { world, hostViews } = sitting;
  const undo: OwedUndo | undefined = entry.sealed ? world.secrets.restore(entry.undo) : entry.undo;
  if (!undo)
    throw new Error(`it needs a secret that is not stored: give it again to \`keelhaul resume ${entry.undo.run}\``);
  const [host, at] = [undo.host, undo.at].map((name) => {
    const found = name === undefined ? undefined : hostViews.host(name);
    if (name !== undefined && !found) throw new Error(`the inventory has no host ${name}`);
    return found;
  });
  for (const name of Object.keys(undo.step)) {
    const action = world.loader.library.actions.get(name);
    const input = action?.input.safeParse(undo.step);
    if (!action || !input?.success) continue;
    const names = { ...undo.names, host: host && hostViews.of(host) };
    const root = rootFrame(sitting, undo.task, localPath(undo.file), names);
    const secret = undo.secret === true;
    const frame = { ...root, key: undoKey(undo.id), host, at, secret, undoing: true, mutexes: from?.mutexes ?? [] };
    const filling = { ...fillingOf(frame, true), secret };
    const deadline = new Deadline(frame, timeout ?? undo.timeout ?? action.timeout);
    return { action, input: input.data, call: { frame, ref: refOf(frame, undo.title, name), filling, deadline } };
  }
  throw new Error(`no action here takes the step ${Object.keys(undo.step).join(", ")}`);
}

async function runUndo(sitting: Sitting, entry: Entry, from?: Frame): Promise<void> {
  for (let tries = 1; ; tries++) {
    const { call, action, input } = callOf(sitting, entry, undefined, from);
    try {
      await call.deadline.over(() => carryOut(call, action, input));
      return;
    } catch (error) {
      if (tries > (entry.undo.retries ?? 0)) throw error;
      sitting.history.open.delete(call.frame.key);
      await pause(call.frame, tries);
    }
  }
}

/** Looks once, as a plan does. An undo that is broken in itself counts as reachable, so that its fault is reported. */
async function isReachable(sitting: Sitting, entry: Entry): Promise<boolean> {
  try {
    const { call, action, input } = callOf(sitting, entry, REACH_MS);
    await call.deadline.over(async () => {
      const context = Object.assign(readContext(call), { planning: true });
      if (action.needs(entry.undo.step).includes("host")) await context.shell.facts(context.signal);
      await action.inspect(input, context);
    });
    return true;
  } catch (error) {
    return !(error instanceof StepFailed && ["unreachable", "timeout"].includes(error.detail.reason));
  }
}

/** Takes on the undos of earlier runs on this cluster, and returns all that it has taken on. */
export async function adopt(sitting: Sitting): Promise<Entry[]> {
  for (const run of (await sitting.services?.earlierRuns()) ?? []) {
    const { debts, closed, end } = run.history;
    for (const debt of debts.values()) {
      const parked = end?.status === "parked";
      sitting.ledger.add({ ...debt, from: run, sealed: true, parked, closed: closed.has(debt.undo.block) });
    }
  }
  return [...sitting.ledger.adopted];
}

/** Once the cluster's objects have been replaced, an earlier run's undo would act on a state that it never saw. */
export async function dropApiUndos(sitting: Sitting): Promise<boolean> {
  const { actions } = sitting.world.loader.library;
  const entries = (await adopt(sitting)).filter(({ undo: { step } }) =>
    Object.keys(step).some((name) => actions.get(name)?.needs(step).includes("cluster")),
  );
  for (const entry of entries) {
    finish(sitting, entry, "dropped");
    await entry.from?.flush();
  }
  return entries.length > 0;
}

/** A parked run's temporary changes are still wanted. */
export const isAbandoned = (entry: Entry) => entry.due || (isOwed(entry) && !entry.parked);

/** An earlier run's rollback on a host must not come after this run's changes there. */
export async function settleBeforeChange(frame: Frame): Promise<void> {
  const { sitting } = frame;
  const place = (frame.at ?? frame.host)?.name;
  const waiting = () =>
    [...sitting.ledger.adopted].filter(
      (entry) => isAbandoned(entry) && !entry.fault && (entry.undo.at ?? entry.undo.host) === place,
    );
  if (place === undefined || waiting().length === 0) return;
  await sitting.exclusive(`«undos of ${place}»`, () => settle(sitting, waiting(), frame, true));
}
