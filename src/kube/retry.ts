import { backoff, delay } from "../async.ts";
import { messageOf, StepFailed } from "../errors.ts";
import { isTimeout } from "../poll.ts";
import { ApiError, canHeal } from "./errors.ts";

export interface RetryContext {
  signal: AbortSignal;
  /** In a plan nothing will heal, so nothing is tried again. */
  planning?: boolean;
  progress?(text: string): void;
}

/** Tries again, up to the signal's deadline, while the failure is one that can heal. */
export async function retrying<T>(
  context: RetryContext,
  work: () => Promise<T>,
  heals: (error: unknown) => boolean = canHeal,
): Promise<T> {
  const { signal } = context;
  let last: unknown;
  for (let failures = 0; !signal.aborted; failures++) {
    try {
      return await work();
    } catch (error) {
      if (signal.aborted) break;
      if (context.planning || !heals(error)) throw error;
      last = error;
    }
    context.progress?.(`trying again: ${messageOf(last)}`);
    await delay(backoff(failures), signal);
  }
  if (last === undefined || !isTimeout(signal.reason)) throw signal.reason;
  throw new StepFailed(`timed out: ${messageOf(last)}`, { reason: "timeout" });
}

/** For a write that is not safe to repeat: it is sent again only if the server surely did nothing. */
export async function retryingUnsent<T>(context: RetryContext, work: () => Promise<T>): Promise<T> {
  try {
    return await retrying(context, work, (error) => error instanceof ApiError && error.heals && !error.uncertain);
  } catch (error) {
    if (!(error instanceof ApiError && error.uncertain)) throw error;
    throw new StepFailed(`${error.message}; the change may or may not have been made`, { reason: "unknown-outcome" });
  }
}
