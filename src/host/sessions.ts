import { abortable } from "../async.ts";
import type { Reply, Request, Session } from "./session.ts";

const MAX_SESSIONS = 32;
/** Most commands end sooner than another session could be opened. */
const PATIENCE = 40;
const RETRY_PAUSE = 1000;

interface Waiter {
  resolve(session: Session): void;
  reject(error: unknown): void;
}

/** The sessions of one host: opened one at a time when all are busy, and kept. */
export class Sessions {
  private readonly open: (signal: AbortSignal) => Promise<Session>;
  private readonly all = new Set<Session>();
  private readonly closing = new AbortController();
  private idle: Session[] = [];
  private waiting: Waiter[] = [];
  private opening?: Promise<void>;
  private timer?: NodeJS.Timeout;

  constructor(open: (signal: AbortSignal) => Promise<Session>) {
    this.open = open;
  }

  get connected(): boolean {
    return this.all.size > 0;
  }

  async run(request: Request): Promise<Reply> {
    const session = await this.take(request.signal);
    try {
      return await session.run(request);
    } finally {
      this.give(session);
    }
  }

  async close(): Promise<void> {
    this.closing.abort(new Error("the run has ended"));
    this.refuse(this.closing.signal.reason);
    const closeAll = () => Promise.all([...this.all].map((session) => session.close()));
    await Promise.all([closeAll(), this.opening?.then(closeAll)]);
    clearTimeout(this.timer);
  }

  private async take(signal: AbortSignal): Promise<Session> {
    signal.throwIfAborted();
    this.closing.signal.throwIfAborted();
    const ready = this.idle.pop();
    if (ready) return ready;
    let waiter: Waiter;
    const given = new Promise<Session>((resolve, reject) => this.waiting.push((waiter = { resolve, reject })));
    this.grow();
    return abortable(given, signal).catch((error: unknown) => {
      this.waiting = this.waiting.filter((other) => other !== waiter);
      given.then((session) => this.give(session)).catch(() => {});
      throw error;
    });
  }

  private give(session: Session): void {
    if (!session.usable) return void session.close();
    const waiter = this.waiting.shift();
    if (waiter) waiter.resolve(session);
    else this.idle.push(session);
  }

  private refuse(error: unknown): void {
    for (const waiter of this.waiting.splice(0)) waiter.reject(error);
  }

  private grow(): void {
    if (this.opening || this.timer || this.waiting.length === 0 || this.all.size >= MAX_SESSIONS) return;
    const [first] = this.waiting;
    this.after(this.connected ? PATIENCE : 0, () => {
      if (this.waiting[0] === first) this.opening = this.add();
      else this.grow();
    });
  }

  private after(milliseconds: number, act: () => void): void {
    this.timer = setTimeout(() => {
      this.timer = undefined;
      act();
    }, milliseconds);
  }

  private async add(): Promise<void> {
    try {
      const session = await this.open(this.closing.signal);
      this.all.add(session);
      void session.ended.then(() => {
        this.all.delete(session);
        this.idle = this.idle.filter((other) => other !== session);
        this.grow();
      });
      this.give(session);
    } catch (error) {
      // Beside sessions that work, the callers lose nothing by waiting for one of those.
      if (this.connected) this.after(RETRY_PAUSE, () => this.grow());
      else this.refuse(error);
    }
    this.opening = undefined;
    this.grow();
  }
}
