import { dirname } from "node:path";
import { z } from "zod";
import { duration } from "../duration.ts";
import { InvalidInput } from "../errors.ts";
import { holds } from "../workflow/expression/expression.ts";
import { type Names, NotKnown } from "../workflow/expression/values.ts";
import { retries } from "../workflow/schema.ts";
import type { Body, Layer, Step } from "../workflow/types.ts";
import { Failed } from "./control.ts";
import { collectUndo, defer } from "./defer.ts";
import { reportFailure } from "./failure.ts";
import { fanOut, hostAt } from "./fan-out.ts";
import {
  anyChanged,
  branched,
  type Frame,
  type Outcome,
  outcomeOf,
  pinsAlong,
  refOf,
  setOutcome,
  type Work,
  within,
} from "./frame.ts";
import { perform } from "./perform.ts";
import { preview, previewFault } from "./preview.ts";
import { paramsOfUsed, runWorkflow } from "./tasks.ts";
import { inRounds, withRecovery, withRetries } from "./tries.ts";
import { adopt, dropApiUndos, settle, withUndos } from "./undos.ts";
import { decide, fillingOf, option, passedOn, settled } from "./values.ts";

const text = z.string();
const list = z.array(z.unknown());

/** A step, from its options inward to its body. Plan, run and resume all come this way. */
export async function walk(frame: Frame, step: Step): Promise<Outcome> {
  const outcome = await guarded(frame, step, 0);
  if (step.id) frame.own[step.id] = setOutcome(frame, step.id, outcome);
  return outcome;
}

/** Whatever goes wrong from this layer inward is this step's failure, on this host. */
async function guarded(frame: Frame, step: Step, depth: number): Promise<Outcome> {
  const { sitting } = frame;
  try {
    if (sitting.stopped) throw sitting.stopped;
    const layer = step.layers[depth];
    return await (layer ? throughLayer(frame, step, layer, depth) : once(frame, step));
  } catch (error) {
    if (sitting.plan && !sitting.stopped) return setInnerIds(frame, step, previewFault(frame, step, step.label, error));
    const halt = reportFailure(frame, refOf(frame, step.label), step.position, error);
    // Before the undos around it run, so that nothing starts elsewhere in the meantime.
    if (halt instanceof Failed && !frame.shielded) sitting.stop();
    throw halt;
  }
}

async function throughLayer(frame: Frame, step: Step, layer: Layer, depth: number): Promise<Outcome> {
  const inner: Work = (next) => guarded(next, step, depth + 1);
  if (layer.kind === "hosts") return (await fanOut(frame, layer, inner)) ?? skip(frame, step, "no host to run on");
  if (layer.kind === "each") {
    const items = await decide(frame, "each", () => option(frame, "each", layer.items, list));
    if (items.length === 0) return skip(frame, step, "the list is empty");
    const isHost = (name: unknown) => typeof name === "string" && frame.sitting.hostViews.host(name);
    const areBatches = frame.sitting.plan && items.every((item) => Array.isArray(item) && item.every(isHost));
    const outcomes = await inOrder(
      areBatches ? { ...frame, batchAt: frame.order.length } : frame,
      items,
      (_, index) => `[${index}]`,
      async (next, item) => {
        const lane = branched(next, { [layer.as]: item });
        return { steps: lane.own, ...(await inner(lane)) };
      },
    );
    return { ...outcomeOf(anyChanged(outcomes)), items: outcomes };
  }
  const filling = fillingOf(frame);
  let chosen: boolean;
  try {
    chosen = await decide(frame, "if", () => settled(() => holds(layer.condition, filling)));
  } catch (error) {
    if (!(error instanceof NotKnown)) throw error;
    return { ...(await inner({ ...frame, unsure: frame.unsure ?? error })), skipped: error };
  }
  return chosen ? inner(frame) : skip(frame, step, `\`${layer.condition.source}\` is false`);
}

async function inOrder<T>(
  frame: Frame,
  items: T[],
  segmentOf: (item: T, index: number) => string,
  work: (frame: Frame, item: T) => Promise<Outcome>,
): Promise<Outcome[]> {
  const pins = pinsAlong(frame, items.map(segmentOf));
  const outcomes: Outcome[] = [];
  for (const [index, item] of items.entries()) {
    const next = within(frame, segmentOf(item, index), index);
    next.pin = pins?.[index] ?? frame.pin;
    outcomes.push(await work(next, item));
  }
  return outcomes;
}

async function walkAll(frame: Frame, steps: Step[]): Promise<Outcome> {
  const outcomes = await inOrder(frame, steps, ({ segment }) => segment, walk);
  return { ...outcomeOf(anyChanged(outcomes)), steps: frame.own };
}

function skip(frame: Frame, step: Step, reason: string): Outcome {
  const { sitting } = frame;
  if (!frame.deferring) {
    sitting.plan?.add(frame, { state: "skipped", title: step.label, reason, changes: false });
    sitting.emit({ type: "step-finished", ...refOf(frame, step.label), status: "skipped", note: reason });
  }
  return setInnerIds(frame, step, { ...outcomeOf(false), skipped: true });
}

/** The steps inside one that did not run share its outcome. */
function setInnerIds(frame: Frame, step: Step, outcome: Outcome): Outcome {
  for (const id of step.innerIds) frame.own[id] = setOutcome(frame, id, outcome);
  return { ...outcome, hosts: {}, items: [], steps: Object.fromEntries(step.innerIds.map((id) => [id, outcome])) };
}

/** The step for one host and item. */
function once(outer: Frame, step: Step): Outcome | Promise<Outcome> {
  const frame = step.secret ? { ...outer, secret: true } : outer;
  const plain = !(step.at || step.exclusive || step.recover || step.retries || step.timeout || step.repeatUntil);
  return plain ? enter(frame, step, step.body) : withOptions(frame, step);
}

async function withOptions(outer: Frame, step: Step): Promise<Outcome> {
  const frame = step.at ? { ...outer, at: await hostAt(outer, step.at) } : outer;
  const { recover, repeatUntil } = step;
  const length = step.timeout && (await option(frame, "timeout", step.timeout, duration));
  const more = step.retries ? await option(frame, "retries", step.retries, retries) : 0;
  const mutex = step.exclusive && (await option(frame, "exclusive", step.exclusive, text));

  const body: Work = async (next) => enter(next, step, step.body);
  const timed: Work = (next) => {
    const at = Date.now() + (length ?? 0);
    const inner =
      length !== undefined && at < (next.deadline?.at ?? Infinity) ? { ...next, deadline: { at, length } } : next;
    return repeatUntil ? inRounds(inner, step, repeatUntil, body) : body(inner);
  };
  const reported: Work = (next) =>
    timed(next).catch((error: unknown) => {
      throw next.sitting.plan ? error : reportFailure(next, refOf(next, step.label), step.position, error);
    });
  const retried: Work = (next) => (more > 0 ? withRetries(next, step, more, reported) : reported(next));
  const whole: Work = (next) =>
    recover ? withRecovery(next, step, retried, (scope) => walkAll(scope, recover)) : retried(next);

  const { sitting, mutexes } = frame;
  if (!mutex || mutexes.includes(mutex)) return whole(frame);
  if (sitting.plan) return whole({ ...frame, atOnce: 1 });
  return sitting.exclusive(mutex, () =>
    whole({ ...frame, mutexes: [...mutexes, mutex] }).catch((error: unknown) => {
      // The next in line must not start on the back of this failure.
      if (error instanceof Failed && !frame.shielded) sitting.stop();
      throw error;
    }),
  );
}

function enter(frame: Frame, step: Step, body: Body): Outcome | Promise<Outcome> {
  switch (body.kind) {
    case "action":
      if (frame.deferring) return collectUndo(frame, step, body);
      return frame.sitting.plan ? preview(frame, step, body) : perform(frame, step, body);
    case "block":
      return withUndos(frame, (scope) => walkAll(scope, body.steps));
    case "defer":
      return defer(frame, step, body.when, (scope) => walk(within(scope, "undo"), body.step));
    case "uses":
      return use(frame, step, body);
    case "settle":
      return body.voids ? voidUndos(frame, step) : settleLater(frame, step);
  }
}

async function use(frame: Frame, step: Step, body: Extract<Body, { kind: "uses" }>): Promise<Outcome> {
  const name = await option(frame, "uses", body.name, text);
  if (name === "") return skip(frame, step, "no workflow is given");
  const workflow = await frame.sitting.world.loader.load(name, dirname(frame.file));
  if (!frame.host && !frame.at && workflow.hostless.length > 0) {
    throw new InvalidInput(workflow.hostless.map(({ position, message }) => ({ message, at: position })));
  }
  const given: Names = {};
  for (const [key, template] of body.with) given[key] = await passedOn(frame, template);
  return runWorkflow(frame, workflow, paramsOfUsed(frame, workflow, given), walk);
}

async function settleLater(frame: Frame, step: Step): Promise<Outcome> {
  const { sitting } = frame;
  if (sitting.plan) return outcomeOf(sitting.plan.settleLater(frame, step.label));
  const entries = (await adopt(sitting)).filter(({ undo }) => undo.when === "later");
  if (entries.length > 0) await sitting.services?.beforeChange(sitting.interrupted, {});
  await settle(sitting, entries, frame);
  return outcomeOf(entries.length > 0);
}

async function voidUndos(frame: Frame, step: Step): Promise<Outcome> {
  const { sitting } = frame;
  return outcomeOf(sitting.plan ? sitting.plan.voidUndos(frame, step.label) : await dropApiUndos(sitting));
}
