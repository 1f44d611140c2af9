import type { Result, UndoTime } from "../action.ts";
import type { Host } from "../inventory/types.ts";
import type { Lazy, Names, NotKnown } from "../workflow/expression/values.ts";
import type { OwedUndo, StepRef } from "./events.ts";
import type { Sitting } from "./sitting.ts";

/** What later steps see under `steps.ID`. */
export type Outcome = { [Field in keyof Result]-?: Result[Field] | NotKnown | Lazy } & {
  skipped: boolean | NotKnown;
  changed: boolean | NotKnown;
  hosts?: Record<string, Outcome>;
  items?: Outcome[];
  steps?: Record<string, Outcome>;
};

/** How far later changes hold a step to what the journal says of it. */
export const Pin = {
  none: 0,
  /** A change was begun after it: reads and decisions are replayed. */
  reads: 1,
  /** A change was made after it: gates are too. */
  gates: 2,
} as const;

/** Where a step stands: all that the steps around it have settled. */
export interface Frame {
  sitting: Sitting;
  task: string;
  /** Of the workflow that it is written in. */
  file: string;
  key: string;
  /** Sorts steps as they are written, and is the same on every host. */
  order: string;
  host?: Host;
  at?: Host;
  names: Names & { steps: Record<string, Outcome> };
  /** The `steps` from outside the last `hosts` or `each`, which it shares until it has a result of its own. */
  outerSteps?: Record<string, Outcome>;
  /** The results with an id since the last `hosts`, `each` or `uses`. */
  own: Record<string, Outcome>;
  /** The key of the block whose end an undo waits for. */
  block: string;
  deadline?: { at: number; length: number };
  /** Something around it may hold a failure back, so the run does not stop at once. */
  shielded: boolean;
  /** Something around it may get past a failure. */
  mendable: boolean;
  pin: number;
  mutexes: string[];
  secret: boolean;
  /** Inside `defer`: actions are collected here instead of run. */
  deferring?: { when: UndoTime; undos: OwedUndo[]; retries?: number };
  /** An undo, which goes on when the run stops. */
  undoing?: boolean;
  /** In a plan: the first change before this that is still to come. Shared along a run of steps. */
  upstream: { pending?: string };
  /** In a plan: whether this runs at all depends on that. */
  unsure?: NotKnown;
  /** In a plan, inside a loop over batches of hosts: the place in `order` that tells the batches apart. */
  batchAt?: number;
  /** In a plan: how many hosts are here at once, and this one's turn. */
  atOnce: number;
  turn: number;
}

export type Work = (frame: Frame) => Promise<Outcome>;

export function rootFrame(sitting: Sitting, task: string, file: string, names: Names): Frame {
  return {
    sitting,
    task,
    file,
    key: "",
    order: "",
    host: undefined,
    at: undefined,
    names: { steps: {}, ...names },
    outerSteps: undefined,
    own: {},
    block: "",
    deadline: undefined,
    shielded: false,
    mendable: false,
    pin: Pin.none,
    mutexes: [],
    secret: false,
    deferring: undefined,
    undoing: false,
    upstream: {},
    unsure: undefined,
    atOnce: 1,
    turn: 0,
  };
}

export function within(frame: Frame, segment: string, position?: number): Frame {
  const key = frame.key ? `${frame.key}/${segment}` : segment;
  return { ...frame, key, order: position === undefined ? frame.order : frame.order + String.fromCharCode(position) };
}

/** Ids given from here on are not seen outside. */
export function branched(frame: Frame, names: Names = {}): Frame {
  return { ...frame, names: { ...frame.names, ...names }, outerSteps: frame.names.steps, own: {} };
}

/** Makes an outcome known as `steps.ID`. */
export function setOutcome({ names, outerSteps }: Frame, id: string, outcome: Outcome): Outcome {
  if (names.steps === outerSteps) names.steps = { ...outerSteps };
  return (names.steps[id] = outcome);
}

/** For a run of keys in order: how far each is pinned by the changes under those after it. */
export function pinsAlong(frame: Frame, segments: string[]): number[] | undefined {
  if (frame.pin === Pin.gates || !frame.sitting.history.touched.has(frame.key)) return undefined;
  const pins = segments.map(() => frame.pin);
  for (let index = segments.length - 2; index >= 0; index--) {
    pins[index] = Math.max(pins[index + 1] ?? 0, pinFrom(frame, `${frame.key}/${segments[index + 1]}`));
  }
  return pins;
}

export function pinFrom({ sitting: { history } }: Frame, key: string): number {
  return history.advanced.has(key) ? Pin.gates : history.touched.has(key) ? Pin.reads : Pin.none;
}

export const refOf = ({ key, task, host, at }: Frame, title: string, action?: string): StepRef => ({
  key,
  task,
  host: (host ?? at)?.name,
  title,
  action,
});

const NO_OBJECTS: never[] = [];
const NO_OUTPUTS = {};

// `skipped` comes first because CEL reads a map's first value, and the others may not be known.
export function outcomeOf(changed: Outcome["changed"], result: Result = {}): Outcome {
  const { exit = 0, stdout = "", objects = NO_OBJECTS, outputs = NO_OUTPUTS } = result;
  return { skipped: false, changed, exit, stdout, objects, outputs };
}

/** Every field of the result is `value`. */
export const standIn = (changed: Outcome["changed"], value: NotKnown): Outcome => ({
  skipped: false,
  changed,
  exit: value,
  stdout: value,
  objects: value,
  outputs: value,
});

export function anyChanged(outcomes: Iterable<Outcome>): Outcome["changed"] {
  let changed: Outcome["changed"] = false;
  for (const outcome of outcomes) {
    if (outcome.changed === true) return true;
    changed ||= outcome.changed;
  }
  return changed;
}
