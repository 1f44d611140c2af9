import type { z } from "zod";
import type { Finding } from "./errors.ts";
import type { HostReader, HostWriter } from "./host/types.ts";
import type { Host, Inventory } from "./inventory/types.ts";
import type { KubeObject } from "./kube/object.ts";
import type { Kube } from "./kube/types.ts";

/** What later steps see under `steps.ID`. Plain JSON: the journal keeps it. */
export interface Result {
  exit?: number;
  stdout?: string;
  objects?: KubeObject[];
  outputs?: Record<string, unknown>;
}

/** What a reviewer must know first. A plan lists these at its top. */
export interface Disruption {
  kind: "drain" | "reboot" | "restart" | "poweroff" | "suspend" | "irreversible";
  /** The step's host, if absent. */
  target?: string;
}

/** What can be said of a step from its input alone. */
export interface Description {
  /** One line, starting with a verb: "write /etc/example.conf". */
  summary: string;
  /** The script, or the content to be written. */
  detail?: string;
  disruptions?: Disruption[];
  /** `inspect` will contact nothing, so an offline plan calls it too. */
  offline?: boolean;
}

export type UndoTime = "always" | "success" | "failure" | "later";

/** A step that puts a change back. It is on disk before the change is made. */
export interface Undo {
  /** Also its identity within the step: one that is recorded again after an interruption keeps its first form. */
  title: string;
  /** An action's input, such as `{uncordon: "w-1"}`: plain JSON, resolved and idempotent. It runs on the same host. */
  step: Record<string, unknown>;
  when: UndoTime;
  /** Replaces `when` once the change has finished. */
  afterwards?: UndoTime;
}

export interface Change extends Partial<Omit<Description, "offline">> {
  /** A unified diff. */
  diff?: string;
  /** A digest of what will be overwritten, blind to routine churn. A saved plan is refused once it differs. */
  basis?: string;
  /** What will stop this change, such as a budget that allows no eviction. */
  blockers?: string[];
  undos?: Undo[];
  /** Plain JSON that `reattach` gets back after an interruption, such as the boot id before a reboot. */
  memo?: unknown;
  /** It ends the lock's own majority, as powering off does, so it goes ahead when that is gone. */
  outlivesLock?: boolean;
}

export type Inspection<Data> =
  /** Nothing to do. Reads, and gates that pass, answer so too. */
  | { state: "right"; note?: string; result?: Result }
  /** `data` goes to `apply` in memory and is never stored. */
  | { state: "change"; change: Change; data: Data }
  /** A gate that does not pass yet. */
  | { state: "waiting"; reason: string };

export interface Note {
  kind: "info" | "warning" | "found" | "fixed" | "left";
  text: string;
}

/** All that `inspect` and `wait` get. Its transports refuse every change. */
export interface ReadContext {
  /** Aborts at the deadline with a StepFailed whose reason is "timeout", and with another error when the run stops. */
  signal: AbortSignal;
  /** The deadline, in epoch milliseconds. */
  deadline: number;
  /** In a plan nothing will heal, so an action does not wait or retry, and writes nothing here either. */
  planning: boolean;
  inventory: Inventory;
  /** Whether `--limit` lets steps run there. */
  isInLimit(host: Host): boolean;
  /** Where the step runs: `at`, or else `host`. Throws if there is neither. */
  readonly shell: HostReader;
  shellOn(host: Host): HostReader;
  kube: Kube;
  nodeOf(host: Host): Promise<string>;
  runId: string;
  stateDir: string;
  /** Makes a path that the workflow gave absolute. */
  pathOf(path: string): string;
  /** Reads a text file that the workflow names. A resume gets it as it was, and a saved plan notices a change. */
  readFile(path: string): string;
  /** Fills in the `${{ }}` of a template file's text. */
  render(text: string, file: string): Promise<string>;
  /** Fills in the `${{ }}` in every string of a value; a string that is one expression keeps that expression's type. */
  resolve(value: unknown): Promise<unknown>;
  /**
   * Prepares a bare expression to be called many times, with more names such as `object`.
   * The function throws a StepFailed; its `detail.missingKey` is set when a key was absent.
   */
  expression(source: string): Promise<(names?: Record<string, unknown>) => unknown>;
  /** From now on this value is removed from every event, and a result that holds it is not stored. */
  secret(value: string): void;
  /** The live line: what a gate waits for, how far a download is. Cheap; call it as often as you like. */
  progress(text: string, findings?: Finding[]): void;
  /** Said at once, and again in the run's closing summary. */
  note(note: Note): void;
  /** Asks a person, and returns who agreed. With nobody to ask, the run parks. */
  approval(question: string): Promise<string>;
}

export interface ApplyContext extends ReadContext {
  readonly shell: HostWriter;
  shellOn(host: Host): HostWriter;
  /** Names this try of this step, the same after a resume. Safe as a file name. */
  key: string;
  /** Holds the run-wide mutex that the `exclusive` option names. The step's own blocks may hold it already. */
  exclusive<T>(name: string, work: () => Promise<T>): Promise<T>;
}

/**
 * How the loader treats a field, where it is not an ordinary value with `${{ }}` in it.
 * - `script`: shell, taken as it stands; `${{` is an error.
 * - `expression`: bare CEL, passed on as source for `context.expression`; `predicate` may also use `object`.
 * - `text`: a number or boolean is kept as written, so 0644 and 1.30 survive.
 * - `lazy`: checked, but left for the action to fill in with `context.resolve`.
 * - `file`: a string here is a path beside the workflow, or a URL; `template` also checks the file's expressions.
 */
export type FieldKind = "script" | "expression" | "predicate" | "text" | "lazy" | "file" | "template";

/** A plan is `inspect`. A run is `inspect`, then `apply`; or for a gate, `wait`. */
export interface Action<Input = unknown, Data = unknown> {
  /** The key that selects it in a step. */
  name: string;
  /** A strict object: the key `name` and its siblings, such as `{run, env, unless}`. `.describe()` feeds editors. */
  input: z.ZodType<Input>;
  /** By dotted path, `*` for any key or index and `#` for an index alone: `{"env.*": "text"}`. */
  fields?: Record<string, FieldKind>;
  /** What it needs, judged from the step as written. "host" must have `hosts` or `at` over it. */
  needs(step: Record<string, unknown>): ("host" | "cluster")[];
  /** The default deadline in milliseconds; five minutes if absent. */
  timeout?: number;
  describe(input: Input): Description;
  inspect(input: Input, context: ReadContext): Promise<Inspection<Data>>;
  apply?(input: Input, data: Data, context: ApplyContext): Promise<Result | void>;
  /** A gate; with `apply` too, it is called only when `inspect` says "waiting". On abort it throws a StepFailed that says what it was waiting for. */
  wait?(input: Input, context: ReadContext): Promise<Result | void>;
  /**
   * Called on resume for an `apply` whose end was not recorded, with that try's `key` and `memo`.
   * A result finishes the step; undefined has it inspected again; a StepFailed "unknown-outcome" stops to ask.
   */
  reattach?(input: Input, memo: unknown, context: ApplyContext): Promise<Result | undefined>;
}

export const isGate = ({ wait, apply }: { wait?: unknown; apply?: unknown }) =>
  wait !== undefined && apply === undefined;

export function defineAction<Input, Data = undefined>(action: Action<Input, Data>): Action<Input, Data> {
  return action;
}
