import { Optional } from "@marcbachmann/cel-js";

/** Stands for a value that a plan cannot have. Reading it ends the expression, unless `&&` or `||` can do without. */
export class NotKnown extends Error {
  readonly state: "deferred" | "unknown";
  readonly from: string;

  constructor(state: "deferred" | "unknown", from: string) {
    // A large plan makes one for each host, and none is ever shown with its stack.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(`depends on ${from}`);
    Error.stackTraceLimit = stackTraceLimit;
    this.state = state;
    this.from = from;
  }
}

/** The value is being fetched: evaluate again once `ready` has settled. */
export class NotYet extends Error {
  readonly ready: Promise<unknown>;

  constructor(ready: Promise<unknown>) {
    super("a value is still being read");
    this.ready = ready;
  }
}

/** A value that is worked out when an expression reads it. */
export class Lazy {
  readonly get: (evaluation: Evaluation) => unknown;

  constructor(get: (evaluation: Evaluation) => unknown) {
    this.get = get;
  }

  /** Fetches on first use, and keeps the value. After a failure, a later evaluation fetches again. */
  static fetched(fetch: () => Promise<unknown>): Lazy {
    let state: { value: unknown } | { error: unknown; at: number } | NotYet | undefined;
    return new Lazy(({ since }) => {
      if (state && "error" in state && state.at < since) state = undefined;
      state ??= new NotYet(
        fetch().then(
          (value) => (state = { value }),
          (error: unknown) => (state = { error, at: performance.now() }),
        ),
      );
      if (state instanceof NotYet) throw state;
      if ("error" in state) throw state.error;
      return state.value;
    });
  }
}

export type Names = Record<string, unknown>;

/** How a host stands in plain data, such as a journaled list. */
export type HostReference = { $host: string };

const isHostReference = (value: unknown): value is HostReference =>
  typeof value === "object" && value !== null && typeof (value as HostReference).$host === "string";

/** What expressions need from the run around them. */
export interface Surroundings {
  hostView(name: string): object | undefined;
  isSecret(text: string): boolean;
  addSecret(text: string): void;
}

export interface Evaluation {
  names: Names;
  around: Surroundings;
  /** When it was first tried, by `performance.now`. */
  since: number;
  /** A secret was read. */
  secret: boolean;
  /** The first value that was missed. It explains any error that follows from it. */
  missed?: NotKnown | NotYet;
}

// CEL runs synchronously and hands its functions no context, so the evaluation under way is kept here.
let current: Evaluation | undefined;

export function during<T>(evaluation: Evaluation, work: () => T): T {
  const outer = current;
  current = evaluation;
  try {
    return work();
  } finally {
    current = outer;
  }
}

export const HOST_NAME = Symbol("host");
const IS_VIEW = Symbol("view");
const views = new WeakMap<object, object>();

const converting: ProxyHandler<object> = {
  get: (target, key) => key === IS_VIEW || toCel(Reflect.get(target, key), key === "length" && Array.isArray(target)),
};

const isView = (value: object) => (value as { [IS_VIEW]?: true })[IS_VIEW] === true;

/** CEL wants BigInt for whole numbers. Maps and lists are converted only as far as they are read. */
export function toCel(value: unknown, keepNumber = false): unknown {
  if (typeof value === "number") return !keepNumber && Number.isSafeInteger(value) ? BigInt(value) : value;
  if (typeof value === "string") {
    if (current?.around.isSecret(value)) current.secret = true;
    return value;
  }
  if (typeof value !== "object" || value === null) return value;
  if (isView(value)) return value;
  if (value instanceof Lazy || value instanceof NotKnown) return toCel(force(value));
  const known = views.get(value);
  if (known) return known;
  const view = new Proxy((isHostReference(value) && current?.around.hostView(value.$host)) || value, converting);
  views.set(value, view);
  return view;
}

function force(value: Lazy | NotKnown): unknown {
  if (!current) throw new Error("a value was read outside an expression");
  try {
    if (value instanceof NotKnown) throw value;
    return value.get(current);
  } catch (error) {
    if (error instanceof NotYet) current.missed = error;
    else if (error instanceof NotKnown) current.missed ??= error;
    throw error;
  }
}

/** Plain JSON again. `built` hears of each string that the expression made, as against passed on inside its data. */
export function fromCel(value: unknown, built?: (text: string) => void): unknown {
  if (typeof value === "bigint") return Number(value);
  if (typeof value === "string") built?.(value);
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Optional) return value.hasValue() ? fromCel(value.value(), built) : undefined;
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (HOST_NAME in value) return { $host: value[HOST_NAME] };
  const hear = isView(value) ? undefined : built;
  if (Array.isArray(value)) return Array.from(value, (item) => fromCel(item, hear));
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return Object.fromEntries(entries.map(([key, item]) => [key, fromCel(item, hear)]));
}

/** Where a host is used as a plain value, it is its name. */
export function withHostNames(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (isHostReference(value)) return value.$host;
  if (Array.isArray(value)) return value.map(withHostNames);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withHostNames(item)]));
}
