import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { StepFailed } from "./errors.ts";

/** The reason for stopping work that nobody waits for. Without one, each abort builds an error with its stack. */
export const NOT_NEEDED = new Error("this work is no longer needed");

/** Many requests may share one signal. */
export function onAbort(signal: AbortSignal, listener: () => void): void {
  setMaxListeners(0, signal);
  signal.addEventListener("abort", listener, { once: true });
}

/** Stops waiting when the signal aborts. The work itself goes on, for whoever shares it. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    onAbort(signal, abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Runs work with a controller of its own, which follows the outer signal for as long as the work lasts. */
async function following<T>(outer: AbortSignal | undefined, work: (own: AbortController) => Promise<T>): Promise<T> {
  outer?.throwIfAborted();
  const own = new AbortController();
  setMaxListeners(0, own.signal);
  const forward = () => own.abort(outer?.reason);
  if (outer) onAbort(outer, forward);
  try {
    return await work(own);
  } finally {
    outer?.removeEventListener("abort", forward);
  }
}

/** Runs work with a signal that also aborts after a time. Node 20 may collect a combined `AbortSignal.timeout` early. */
export function within<T>(
  milliseconds: number,
  work: (signal: AbortSignal) => Promise<T>,
  outer?: AbortSignal,
): Promise<T> {
  return following(outer, async (own) => {
    const expire = () => own.abort(new StepFailed("no answer in time", { reason: "timeout" }));
    const timer = setTimeout(expire, milliseconds);
    try {
      return await work(own.signal);
    } finally {
      clearTimeout(timer);
    }
  });
}

/** Runs work with a signal that also aborts when the work ends, which stops whatever it left running. */
export function scoped<T>(outer: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  return following(outer, async (own) => {
    try {
      return await work(own.signal);
    } finally {
      own.abort(NOT_NEEDED);
    }
  });
}

/** Ends early, and quietly, on abort. */
export const delay = (milliseconds: number, signal: AbortSignal): Promise<void> =>
  sleep(milliseconds, undefined, { signal }).catch(() => undefined);

/** The delay after so many failures in a row. */
export const backoff = (failures: number): number => Math.min(25 * 2 ** failures, 1000);

/** Like `Promise.all` over `map`, a few at a time. After a failure nothing new starts, and running work finishes. */
export async function mapFew<T, R>(items: readonly T[], work: (item: T) => Promise<R>, width = 16): Promise<R[]> {
  const results: R[] = [];
  const errors: unknown[] = [];
  const queue = items.entries();
  async function worker(): Promise<void> {
    for (const [index, item] of queue) {
      if (errors.length > 0) return;
      try {
        results[index] = await work(item);
      } catch (error) {
        errors.push(error);
      }
    }
  }
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, worker));
  if (errors.length > 0) throw errors[0];
  return results;
}

/** A value that is loaded once for all who ask. A failure is not remembered. */
export class Cached<T> {
  readonly #load: () => Promise<T>;
  #pending?: Promise<T>;
  #value?: T;

  constructor(load: () => Promise<T>) {
    this.#load = load;
  }

  /** The value, if it is here already. */
  get loaded(): T | undefined {
    return this.#value;
  }

  get(): Promise<T> {
    this.#pending ??= this.#load().then(
      (value) => (this.#value = value),
      (error: unknown) => {
        this.#pending = undefined;
        throw error;
      },
    );
    return this.#pending;
  }

  /** Does nothing if a newer value has been asked for since. */
  forget(stale: T | undefined): void {
    if (stale === undefined || stale !== this.#value) return;
    this.#pending = undefined;
    this.#value = undefined;
  }
}
