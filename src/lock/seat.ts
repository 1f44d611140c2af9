import { abortable, delay, within } from "../async.ts";
import { messageOf } from "../errors.ts";
import { isTimeout, isUnreachable } from "../poll.ts";
import { type Claim, EXPIRY, hasExited, HEARTBEAT } from "./claim.ts";

/** Shorter than EXPIRY, so that we stop making changes before another run may start. */
const TRUSTED_FOR = EXPIRY - 3000;
const CONTESTED_PAUSE = 200;
const ANSWER_TIMEOUT = 20_000;
const RELEASE_TIMEOUT = 2000;
const STRAGGLER_TIMEOUT = 200;

export interface Bid {
  claim: Claim;
  /** Milliseconds since this run went ahead; absent while it is only asking. */
  runningFor?: number;
  /** The token of a claim that is known to be dead. */
  dead?: string;
}

export type Answer =
  | { state: "held"; from?: Claim }
  /** `beat` changes with every renewal. A claim that is not `running` is only asking. */
  | { state: "taken"; by: Claim; beat: string; running: boolean }
  /** Another run has held it since this one went ahead. */
  | { state: "overtaken"; by: Claim }
  /** `declined`: it answers, but takes no claim. */
  | { state: "down"; reason: string; declined: boolean };

/** Somewhere that holds one claim at a time: a host, or the Lease. */
export interface Place {
  claim(bid: Bid, signal: AbortSignal): Promise<Answer>;
  release(claim: Claim, signal: AbortSignal): Promise<void>;
}

/** Keeps claiming one place in the background, at its own pace. */
export class Seat {
  answer?: Answer;
  /** When the latest answer was asked for. */
  askedAt = 0;
  /** The other claim has been seen to be renewed. */
  rivalLives = false;
  private readonly place: Place;
  private readonly bid: () => Bid;
  private readonly stopped = new AbortController();
  private pause = new AbortController();
  private beatSeenAt = 0;
  private releasing = false;
  private loop?: Promise<void>;

  constructor(place: Place, bid: () => Bid) {
    this.place = place;
    this.bid = bid;
  }

  get held(): boolean {
    return this.answer?.state === "held" && Date.now() - this.askedAt < TRUSTED_FOR;
  }

  get down(): boolean {
    return this.answer?.state === "down";
  }

  start(answered: () => void): void {
    this.loop ??= this.keepClaiming(answered);
  }

  askNow(): void {
    this.pause.abort();
  }

  async release(): Promise<void> {
    this.releasing = true;
    this.askNow();
    const finish = async (signal: AbortSignal) => {
      await abortable(this.loop ?? Promise.resolve(), signal);
    };
    const giveBack = (signal: AbortSignal) => abortable(this.place.release(this.bid().claim, signal), signal);
    // Whatever cannot be given back expires by itself.
    if (!this.down) await within(this.held ? RELEASE_TIMEOUT : STRAGGLER_TIMEOUT, finish).catch(() => {});
    this.stopped.abort();
    if (this.answer?.state === "held") await within(RELEASE_TIMEOUT, giveBack).catch(() => {});
  }

  private async keepClaiming(answered: () => void): Promise<void> {
    while (!this.releasing && this.answer?.state !== "overtaken") {
      this.pause = new AbortController();
      const askedAt = Date.now();
      this.hear(await this.ask(), askedAt);
      answered();
      if (this.deadRival()) this.askNow();
      const pause = this.answer?.state === "taken" ? CONTESTED_PAUSE : HEARTBEAT;
      await delay(pause, this.pause.signal);
    }
  }

  private async ask(): Promise<Answer> {
    const bid = { ...this.bid(), dead: this.deadRival() };
    try {
      return await within(ANSWER_TIMEOUT, (signal) => this.place.claim(bid, signal), this.stopped.signal);
    } catch (error) {
      return { state: "down", reason: messageOf(error), declined: !isUnreachable(error) && !isTimeout(error) };
    }
  }

  private hear(answer: Answer, askedAt: number): void {
    const before = this.answer;
    const sameRival = before?.state === "taken" && answer.state === "taken" && before.by.token === answer.by.token;
    const sameBeat = sameRival && before.beat === answer.beat;
    this.rivalLives = sameRival && (this.rivalLives || !sameBeat);
    if (!sameBeat) this.beatSeenAt = Date.now();
    this.answer = answer;
    this.askedAt = askedAt;
  }

  private deadRival(): string | undefined {
    if (this.answer?.state !== "taken") return undefined;
    const { by } = this.answer;
    return hasExited(by, this.bid().claim) || this.askedAt - this.beatSeenAt > EXPIRY ? by.token : undefined;
  }
}
