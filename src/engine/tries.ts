import { formatDuration } from "../duration.ts";
import { StepFailed } from "../errors.ts";
import { type Expression, holds } from "../workflow/expression/expression.ts";
import { NotKnown } from "../workflow/expression/values.ts";
import type { Step } from "../workflow/types.ts";
import { Failed } from "./control.ts";
import {
  anyChanged,
  branched,
  type Frame,
  type Outcome,
  outcomeOf,
  Pin,
  setOutcome,
  type Work,
  within,
} from "./frame.ts";
import { pause } from "./pause.ts";
import { withUndos } from "./undos.ts";
import { fillingOf, settled } from "./values.ts";

const ROUNDS_MS = 10 * 60_000;
const LONGEST_ROUND_PAUSE_MS = 1000;

const mayMend = (error: unknown, { sitting }: Frame) => error instanceof Failed && !error.final && !sitting.stopped;
const shielded = (frame: Frame): Frame => ({ ...frame, shielded: true, mendable: true });

/** Counts tries or rounds in the journal, so that a resume goes on in the latest and repeats nothing of the others. */
function counter(frame: Frame, what: string) {
  const key = `${frame.key}?${what}`;
  const { sitting } = frame;
  let number = (sitting.history.decisions.get(key) as number | undefined) ?? 1;
  return {
    isFirst: () => number === 1,
    enter: (from: Frame) => (number === 1 ? from : within(from, `${what}-${number}`)),
    next: () => sitting.emit({ type: "decided", key, value: ++number }),
  };
}

export async function withRetries(frame: Frame, step: Step, retries: number, work: Work): Promise<Outcome> {
  if (frame.deferring) return work({ ...frame, deferring: { ...frame.deferring, retries } });
  const tries = counter(frame, "try");
  for (let failed = 0; ; failed++) {
    try {
      return await work(tries.enter(failed < retries ? shielded(frame) : frame));
    } catch (error) {
      if (failed >= retries || !mayMend(error, frame)) throw error;
    }
    await pause(frame, failed + 1);
    // An action keeps its key, and so attaches to a command whose connection dropped instead of running it twice.
    if (step.body.kind !== "action") tries.next();
  }
}

export async function withRecovery(frame: Frame, step: Step, work: Work, recover: Work): Promise<Outcome> {
  const { sitting } = frame;
  const key = `${frame.key}?recovering`;
  const mending = (from: Frame) => branched(within(from, "recover", 0xffff));
  if (!sitting.history.decisions.has(key) || !sitting.history.touched.has(`${frame.key}/recovery`)) {
    try {
      const outcome = await work(shielded(frame));
      if (sitting.plan && frame.upstream.pending) {
        await recover({ ...mending(frame), unsure: new NotKnown("deferred", `whether "${step.label}" fails`) });
      }
      return outcome;
    } catch (error) {
      if (!mayMend(error, frame)) throw error;
    }
    sitting.emit({ type: "decided", key, value: true });
  }
  return withUndos(within(frame, "recovery"), async (scope) => {
    const pin = sitting.history.touched.has(`${scope.key}/again`) ? Pin.gates : scope.pin;
    const mended = await recover({ ...mending(scope), pin });
    // The step's own undos still wait for the block around it.
    const outcome = await work({ ...within(scope, "again"), block: frame.block });
    return { ...outcome, changed: anyChanged([outcome, mended]) };
  });
}

export async function inRounds(frame: Frame, step: Step, until: Expression, work: Work): Promise<Outcome> {
  const { sitting } = frame;
  const { at, length } = frame.deadline ?? { at: Date.now() + ROUNDS_MS, length: ROUNDS_MS };
  const rounds = counter(frame, "round");
  let changed: Outcome["changed"] = !rounds.isFirst() && sitting.history.advanced.has(frame.key);
  for (let done = 0; ; done++) {
    const outcome = await work(rounds.enter(frame));
    changed = anyChanged([outcome, outcomeOf(changed)]);
    if (step.id) setOutcome(frame, step.id, outcome);
    const filling = fillingOf(frame);
    if (sitting.plan || (await settled(() => holds(until, filling)))) return { ...outcome, changed };
    await pause(frame, done, LONGEST_ROUND_PAUSE_MS);
    if (sitting.stopped) throw sitting.stopped;
    if (Date.now() >= at) {
      const message = `\`${until.source}\` was still false after ${formatDuration(length)} and ${done + 1} rounds`;
      throw new StepFailed(message, { reason: "timeout" });
    }
    rounds.next();
  }
}
