import pWaitFor from "p-wait-for";
import { abortable } from "./async.ts";
import { StepFailed } from "./errors.ts";

/** What a check answers while its condition does not hold. */
export class Pending {
  readonly reason: string;

  constructor(reason: string) {
    this.reason = reason;
  }
}

export const pending = (reason: string): Pending => new Pending(reason);

export interface PollOptions {
  /** Completes "timed out waiting for …". */
  what: string;
  signal: AbortSignal;
  /** Milliseconds between checks; 250 if absent. */
  interval?: number;
  /** Told each reason. */
  progress?(reason: string): void;
}

export function isTimeout(reason: unknown): boolean {
  if (reason instanceof StepFailed) return reason.detail.reason === "timeout";
  return reason instanceof Error && reason.name === "TimeoutError";
}

export function isUnreachable(error: unknown): error is StepFailed {
  return error instanceof StepFailed && error.detail.reason === "unreachable";
}

/**
 * Repeats a check until it gives something other than `pending(reason)`. An unreachable host or API counts as pending;
 * any other error ends the wait. At the deadline it throws a StepFailed "timeout" with the last reason.
 */
export async function poll<T>(
  check: (signal: AbortSignal) => Promise<T | Pending> | T | Pending,
  options: PollOptions,
): Promise<T> {
  const { what, signal, interval = 250 } = options;
  let last: string | undefined;

  async function round() {
    signal.throwIfAborted();
    const answer = await abortable(Promise.resolve(check(signal)), signal).catch((error: unknown) => {
      if (isUnreachable(error)) return pending(error.message);
      throw error;
    });
    if (!(answer instanceof Pending)) return pWaitFor.resolveWith({ answer });
    last = answer.reason;
    options.progress?.(last);
    return false;
  }

  try {
    // p-wait-for gets no signal, since it leaves a listener on it for every round.
    const { answer } = await abortable(pWaitFor<{ answer: T }>(round, { interval }), signal);
    return answer;
  } catch (error) {
    if (!signal.aborted) throw error;
    if (!isTimeout(signal.reason)) throw signal.reason;
    throw new StepFailed(`timed out waiting for ${what}${last ? `: ${last}` : ""}`, { reason: "timeout" });
  }
}
