import type { UndoTime } from "../action.ts";
import { evaluate, parseExpression, type Reference } from "../workflow/expression/expression.ts";
import type { Filling } from "../workflow/expression/template.ts";
import type { Names } from "../workflow/expression/values.ts";
import type { ActionBody, Step } from "../workflow/types.ts";
import { flush, owe, owedUndo } from "./carry-out.ts";
import type { OwedUndo } from "./events.ts";
import { type Frame, type Outcome, outcomeOf, refOf, type Work } from "./frame.ts";
import { resolveInput } from "./input.ts";
import { parsed, settled } from "./values.ts";

/** Walks the deferred step now, which resolves its hosts, conditions and values, and records each action in it. */
export async function defer(frame: Frame, step: Step, when: UndoTime, walk: Work): Promise<Outcome> {
  const { sitting } = frame;
  const { ledger, history, world, plan } = sitting;
  const undos: OwedUndo[] = [];
  await walk({ ...frame, deadline: undefined, deferring: { when, undos } });
  if (plan) {
    for (const [index, undo] of undos.entries()) plan.undo(frame, index, undo);
    return outcomeOf(false);
  }
  // Undos run newest first, and these must run as written.
  for (const undo of undos.toReversed()) {
    const known = ledger.get(undo.id);
    if (known?.sealed && !world.secrets.restore(known.undo)) Object.assign(known, { undo, sealed: false });
    if (!history.settled.has(undo.id)) owe(frame, undo);
  }
  await flush(frame, refOf(frame, step.label));
  return outcomeOf(false);
}

export async function collectUndo(frame: Frame, step: Step, body: ActionBody): Promise<Outcome> {
  const { deferring, deadline, secret } = frame;
  if (!deferring) throw new Error("not inside defer");
  const { action } = body;
  const { written, filling, name } = await resolveInput(frame, step, body);
  const input = filling.gap ? action.input.safeParse(written).data : parsed(action.input, written);
  const title = name ?? (input === undefined ? step.label : action.describe(input).summary);
  const names = frame.sitting.plan ? undefined : await settled(() => valuesOf(body.lateReferences, filling));
  const undo = owedUndo(frame, { title, step: written as Record<string, unknown>, when: deferring.when });
  // The title may hold what differs between sittings, and the key alone tells these apart.
  const { id } = owedUndo(frame, { ...undo, title: "" });
  const { retries } = deferring;
  deferring.undos.push({ ...undo, id, names, retries, timeout: deadline?.length, secret: secret || filling.secret });
  return outcomeOf(false);
}

/** An undo may run long after its workflow is gone, so it keeps what its conditions and template files name. */
function valuesOf(references: Reference[], filling: Filling): Names | undefined {
  const names: Names = {};
  for (const { name, key } of references.filter((reference) => reference.name !== "host")) {
    const value = evaluate(parseExpression(key === undefined ? name : `${name}[?${JSON.stringify(key)}]`), filling);
    names[name] = key === undefined ? value : { ...(names[name] as object | undefined), [key]: value };
  }
  return references.length > 0 ? names : undefined;
}
