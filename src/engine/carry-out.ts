import { hash } from "node:crypto";
import { type Action, type Change, isGate, type Result, type Undo } from "../action.ts";
import { messageOf, StepFailed } from "../errors.ts";
import { portablePath } from "../workflow/sources.ts";
import { applyContext, type Call, readContext } from "./context.ts";
import { Failed } from "./control.ts";
import type { OwedUndo } from "./events.ts";
import type { Frame } from "./frame.ts";

export interface Done {
  changed: boolean;
  result?: Result;
  note?: string;
}

export const HIDDEN_CONTENT = "(hidden: it is made from a secret)";

const digest = (text: string) => hash("sha256", text).slice(0, 20);

/** Inspect, record, apply: the one way in which a run changes anything, for steps and undos alike. */
export async function carryOut(call: Call, action: Action, input: unknown): Promise<Done> {
  const waited = async () => (await action.wait?.(input, readContext(call))) ?? undefined;
  if (isGate(action)) return { changed: false, result: await waited() };
  const { frame } = call;
  const { history } = frame.sitting;
  const resumed = await reattach(call, action, input);
  if (resumed) return { changed: true, result: resumed };

  const inspection = await action.inspect(input, readContext(call));
  const tries = history.tries.get(frame.key) ?? 0;
  // An earlier try may be why it is right now, and what hangs on `changed` must still happen.
  if (inspection.state === "right") return { changed: tries > 0, result: inspection.result, note: inspection.note };
  if (inspection.state === "waiting" && action.wait) return { changed: tries > 0, result: await waited() };
  if (inspection.state === "waiting" || !action.apply)
    throw new StepFailed(`\`${action.name}\` cannot do what it found`);

  await recordIntent(call, { ...action.describe(input), ...inspection.change }, tries + 1);
  const result = await action.apply(input, inspection.data, applyContext(call, tryKey(frame, tries + 1)));
  return { changed: true, result: result ?? undefined };
}

const tryKey = (frame: Frame, number: number) => `${digest(frame.key)}-${number}`;

async function reattach(call: Call, action: Action, input: unknown): Promise<Result | undefined> {
  const { sitting, key } = call.frame;
  const open = sitting.history.open.get(key);
  if (!open || !action.reattach) return undefined;
  call.deadline.changing = true;
  try {
    const memo = sitting.world.secrets.restore(open.memo) ?? open.memo;
    return await action.reattach(input, memo, applyContext(call, tryKey(call.frame, open.try)));
  } catch (error) {
    // An undo is safe to repeat.
    const answer = call.frame.undoing ? "rerun" : sitting.services?.unknownOutcome;
    if (!answer || !(error instanceof StepFailed) || error.detail.reason !== "unknown-outcome") throw error;
    return answer === "assume-done" ? {} : undefined;
  }
}

async function recordIntent({ frame, ref, filling, deadline }: Call, change: Change, number: number): Promise<void> {
  const { sitting } = frame;
  const { summary = ref.title, detail, diff, disruptions, memo, outlivesLock } = change;
  if (!frame.undoing) {
    await sitting.services?.beforeChange(deadline.signal, { outlivesLock });
    if (sitting.stopped) throw sitting.stopped;
    deadline.signal.throwIfAborted();
    for (const undo of change.undos ?? []) owe(frame, owedUndo(frame, undo));
  }
  deadline.changing = true;
  const shown = filling.secret || frame.secret ? { diff: diff && HIDDEN_CONTENT } : { detail, diff };
  sitting.history.tries.set(frame.key, number);
  sitting.history.open.set(frame.key, { try: number, memo });
  sitting.emit({ type: "intent", ...ref, try: number, summary, ...shown, disruptions, memo });
  await flush(frame, ref);
}

/** With no record there is no change, except that what is owed is still put back. */
export async function flush({ sitting, undoing }: Frame, ref: Call["ref"]): Promise<void> {
  try {
    await sitting.services?.journal.flush();
  } catch (error) {
    if (undoing) return;
    sitting.stop();
    throw new Failed([{ ...ref, reason: "other", message: messageOf(error) }], { final: true });
  }
}

export function owedUndo(frame: Frame, undo: Undo): OwedUndo {
  const { sitting, key, task, block, host, at, file } = frame;
  const { runId } = sitting.world;
  const id = digest(`${runId}\n${key}\n${undo.title}`);
  return { ...undo, id, run: runId, task, key, block, host: host?.name, at: at?.name, file: portablePath(file) };
}

/** One that is known already keeps its first form, which saw the state before any change. */
export function owe({ sitting }: Frame, undo: OwedUndo): void {
  if (sitting.ledger.get(undo.id)) return;
  sitting.ledger.add({ undo, due: false });
  sitting.emit({ type: "undo-owed", undo });
}
