import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

/** Many requests may share one signal. */
export function onAbort(signal: AbortSignal, listener: () => void): void {
  setMaxListeners(0, signal);
  signal.addEventListener("abort", listener, { once: true });
}

/** Runs work with a signal that also aborts when the work ends, which stops whatever it left running. */
export async function scoped<T>(signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  signal.throwIfAborted();
  const scope = new AbortController();
  setMaxListeners(0, scope.signal);
  const abort = () => scope.abort(signal.reason);
  onAbort(signal, abort);
  try {
    return await work(scope.signal);
  } finally {
    signal.removeEventListener("abort", abort);
    scope.abort();
  }
}

/** Ends early, and quietly, on abort. */
export const pause = (milliseconds: number, signal: AbortSignal): Promise<void> =>
  sleep(milliseconds, undefined, { signal }).catch(() => undefined);

/** The pause after so many failures in a row. */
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
export class Lazy<T> {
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
