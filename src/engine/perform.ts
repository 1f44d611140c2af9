import { isGate, type Result } from "../action.ts";
import { StepFailed } from "../errors.ts";
import { Lazy } from "../workflow/expression/values.ts";
import type { ActionBody, Step } from "../workflow/types.ts";
import { carryOut, type Done } from "./carry-out.ts";
import { Failed } from "./control.ts";
import { Deadline } from "./deadline.ts";
import { reportFailure } from "./failure.ts";
import { type Frame, type Outcome, outcomeOf, Pin, refOf } from "./frame.ts";
import { resolveInput } from "./input.ts";
import { settleBeforeChange } from "./undos.ts";
import { parsed, WITHHELD } from "./values.ts";

/** An action in a run: what the journal says of it, or else doing it. */
export function perform(frame: Frame, step: Step, body: ActionBody): Outcome | Promise<Outcome> {
  return replay(frame, step, body) ?? performAnew(frame, step, body);
}

function replay(frame: Frame, step: Step, body: ActionBody): Outcome | undefined {
  const { history, world } = frame.sitting;
  const record = history.finished.get(frame.key);
  if (!record) return undefined;
  const changed = record.status === "changed";
  if (!changed && frame.pin < (isGate(body.action) ? Pin.gates : Pin.reads)) return undefined;
  const result = record.withheld ? undefined : world.secrets.restore(record.result ?? {});
  if (result) return outcomeOf(changed, result);
  if (changed && !record.withheld) return outcomeOf(changed, record.result);

  // The result held a secret. It is got again only if something asks for it.
  const again = Lazy.fetched(() => performAnew(frame, step, body));
  const field = (name: keyof Result) =>
    new Lazy((evaluation) => {
      if (evaluation.around === frame.sitting.sparing) throw WITHHELD;
      return (again.get(evaluation) as Outcome)[name];
    });
  const [exit, stdout, objects, outputs] = [field("exit"), field("stdout"), field("objects"), field("outputs")];
  return { skipped: false, changed, exit, stdout, objects, outputs };
}

async function performAnew(frame: Frame, step: Step, body: ActionBody): Promise<Outcome> {
  const { sitting } = frame;
  const { action } = body;
  if (action.apply && sitting.ledger.adopted.size > 0) await settleBeforeChange(frame);
  const { written, filling, name } = await resolveInput(frame, step, body);
  const input = parsed(action.input, written);
  const ref = refOf(frame, name ?? action.describe(input).summary, action.name);
  if (sitting.stopped) throw sitting.stopped;
  sitting.emit({ type: "step-started", ...ref, gate: isGate(action) || undefined });
  const deadline = new Deadline(frame, action.timeout);
  let done: Done;
  try {
    done = await deadline.over(() => carryOut({ frame, ref, filling, deadline }, action, input));
  } catch (error) {
    const unseen = error instanceof StepFailed && ["unknown-outcome", "unreachable"].includes(error.detail.reason);
    if (!unseen) sitting.history.open.delete(frame.key);
    const halt = reportFailure(frame, ref, step.position, error);
    if (!(halt instanceof Failed)) sitting.emit({ type: "step-stopped", ...ref, reason: halt.message });
    throw halt;
  }
  const { changed, result, note } = done;
  sitting.history.open.delete(frame.key);
  if (changed) sitting.changes++;
  for (const { undo } of sitting.ledger.of(frame.block)) {
    if (undo.key === frame.key) undo.when = undo.afterwards ?? undo.when;
  }
  if (frame.secret) keepSecret(frame, result);
  const status = changed ? "changed" : isGate(action) ? "passed" : "right";
  const kept = frame.secret ? { withheld: true } : { note, result };
  sitting.emit({ type: "step-finished", ...ref, status, ...kept });
  return outcomeOf(changed, result);
}

export function keepSecret({ sitting }: Frame, result: Result = {}): void {
  sitting.world.secrets.addAll([result.stdout, result.outputs, result.objects?.map(({ data }) => data)]);
}
