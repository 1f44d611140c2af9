import { setMaxListeners } from "node:events";
import { formatDuration } from "../duration.ts";
import { StepFailed } from "../errors.ts";
import type { Frame } from "./frame.ts";

const DEFAULT_MS = 5 * 60_000;
/** After the deadline an action may still end its command, or find out why its gate is stuck. */
const GRACE_MS = 45_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const timedOut = (length: number) =>
  new StepFailed(`timed out after ${formatDuration(length)}`, { reason: "timeout" });

/** One action's time. It also ends when the run is interrupted, and for an action that only reads, when it stops. */
export class Deadline {
  readonly at: number;
  /** A change is under way, so a failure elsewhere lets it finish. */
  changing = false;
  private readonly controller = new AbortController();
  private readonly frame: Frame;
  private timer: NodeJS.Timeout;
  private giveUp?: (reason: unknown) => void;
  private readonly onStop = (interrupted: boolean) => {
    if (interrupted || !this.changing) this.abort(this.frame.sitting.stopped);
  };

  constructor(frame: Frame, defaultLength = DEFAULT_MS) {
    const { at, length } = frame.deadline ?? { at: Date.now() + defaultLength, length: defaultLength };
    this.at = at;
    this.frame = frame;
    this.timer = setTimeout(() => this.abort(timedOut(length)), Math.min(at - Date.now(), LONGEST_TIMER_MS));
    if (!frame.undoing) frame.sitting.stopListeners.add(this.onStop);
  }

  /** Made on first use: it is costly, and most steps of a large plan never ask. */
  get signal(): AbortSignal {
    setMaxListeners(0, this.controller.signal);
    return this.controller.signal;
  }

  /** Ends with the work, or soon after the deadline even if the work takes no notice of it. */
  async over<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await new Promise<T>((resolve, reject) => {
        this.giveUp = reject;
        work().then(resolve, reject);
      });
    } catch (error) {
      throw this.explain(error);
    } finally {
      clearTimeout(this.timer);
      this.frame.sitting.stopListeners.delete(this.onStop);
    }
  }

  private abort(reason: unknown): void {
    if (this.signal.aborted) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.giveUp?.(reason), GRACE_MS);
    this.controller.abort(reason);
  }

  /** An action's own account of a timeout stands; whatever else an abort made it throw does not. */
  private explain(error: unknown): unknown {
    const { aborted, reason } = this.signal;
    if (!aborted) return error;
    const stands =
      error instanceof StepFailed && (reason instanceof StepFailed || error.detail.reason === "unknown-outcome");
    return stands ? error : reason;
  }
}
