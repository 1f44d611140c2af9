import type { EventOf, Leftover, OwedUndo, RunEvent } from "../engine/events.ts";

export interface Debt {
  undo: OwedUndo;
  /** Its time has come: it was started, and has not finished well. */
  due: boolean;
  fault?: string;
}

export const undoKey = (id: string) => `undo:${id}`;

/** A block's key without attempts: its undos wait for whichever attempt ends next. */
export const placeOf = (key: string) => key.replace(/\/#\d+/g, "");

/** What a journal says has happened, indexed for a resume. */
export class History {
  latest?: EventOf<"run-started">;
  /** Absent if the last sitting was killed, or is still going. */
  end?: EventOf<"run-finished">;
  /** The workflow has run to its end. */
  completed = false;
  identity?: string;
  readonly finished = new Map<string, Pick<EventOf<"step-finished">, "status" | "result" | "withheld">>();
  /** Changes that were begun and whose end is not known. */
  readonly open = new Map<string, { try: number; memo?: unknown; host?: string }>();
  readonly tries = new Map<string, number>();
  readonly decisions = new Map<string, unknown>();
  /** Steps on one host that did not end well. */
  readonly brokenLanes = new Set<string>();
  /** Attempts of blocks that were undone. */
  readonly abandoned = new Set<string>();
  /** Attempts of blocks that ended well and began their undos. */
  readonly closed = new Set<string>();
  readonly debts = new Map<string, Debt>();
  readonly settled = new Set<string>();
  /** The keys of changes that were begun, and every key above them. */
  readonly touched = new Set<string>();
  /** The same, without changes that are known to have failed. */
  readonly advanced = new Set<string>();
  private readonly awaitingFinish = new Map<string, Debt[]>();

  constructor(events: Iterable<RunEvent> = []) {
    for (const event of events) this.take(event);
    for (const key of this.open.keys()) addWithParents(this.advanced, key);
  }

  private take(event: RunEvent): void {
    switch (event.type) {
      case "run-started":
        this.latest = event;
        this.end = undefined;
        return;
      case "run-finished":
        this.end = event;
        this.completed ||= event.status === "done" && this.latest?.sitting !== "undo";
        return;
      case "cluster-identified":
        this.identity ??= event.identity;
        return;
      case "decided":
        return void this.decisions.set(event.key, event.value);
      case "host-finished":
        return void this.brokenLanes[event.status === "done" ? "delete" : "add"](laneKey(event.key, event.host));
      case "intent":
        this.open.set(event.key, { try: event.try, memo: event.memo, host: event.host });
        this.tries.set(event.key, event.try);
        this.finished.delete(event.key);
        return addWithParents(this.touched, event.key);
      case "step-finished":
        return this.finish(event);
      case "step-failed":
        // Nobody saw the end of these, so the next sitting looks for it on the host.
        if (event.reason !== "unknown-outcome" && event.reason !== "unreachable") this.open.delete(event.key);
        return void this.finished.delete(event.key);
      case "step-stopped":
        return void this.open.delete(event.key);
      case "undo-owed":
        return this.owe(event.undo);
      case "undo-started":
      case "undo-finished":
        return this.progress(event);
      default:
    }
  }

  private finish({ key, status, result, withheld }: EventOf<"step-finished">): void {
    if (status === "skipped") return;
    this.finished.set(key, { status, result, withheld });
    this.open.delete(key);
    if (status === "changed") addWithParents(this.advanced, key);
    for (const { undo } of this.awaitingFinish.get(key) ?? []) undo.when = undo.afterwards ?? undo.when;
  }

  private owe(undo: OwedUndo): void {
    const debt = { undo: { ...undo }, due: false };
    this.debts.set(undo.id, debt);
    if (undo.afterwards) this.awaitingFinish.set(undo.key, [...(this.awaitingFinish.get(undo.key) ?? []), debt]);
    addWithParents(this.touched, undo.key);
  }

  private progress(event: EventOf<"undo-started" | "undo-finished">): void {
    const debt = this.debts.get(event.id);
    if (!debt) return;
    if (event.type === "undo-started" && event.abandons) this.abandoned.add(event.abandons);
    if (!this.abandoned.has(debt.undo.block)) this.closed.add(debt.undo.block);
    debt.due = true;
    if (event.type === "undo-started") return;
    this.open.delete(undoKey(event.id));
    debt.fault = event.message;
    if (event.status === "failed") return;
    this.debts.delete(event.id);
    this.settled.add(event.id);
  }

  leftovers(): Leftover[] {
    return [...this.debts.values()].map((debt) => leftoverOf(debt, this.end?.status === "parked"));
  }
}

export const laneKey = (key: string, host: string) => `${key}/@${host.replaceAll("/", "%2F")}`;

/** Nobody means to leave it: it is due, or was to run on any failure. */
export const isOwed = ({ undo, due }: Debt) => due || undo.when === "always" || undo.when === "failure";

export function leftoverOf(debt: Debt, parked: boolean): Leftover {
  const { run, title, host, when } = debt.undo;
  const left = (state: Leftover["state"], why: string) => ({ run, title, host, state, why });
  if (debt.due) return left("owed", debt.fault ?? "it was interrupted");
  if (when === "later") return { ...left("kept", "left for a later workflow"), later: true };
  if (parked) return left("kept", "the run is waiting for an approval");
  return isOwed(debt) ? left("owed", "its run ended first") : left("kept", "its block did not end well");
}

function addWithParents(keys: Set<string>, key: string): void {
  for (let end = key.length; end > 0; end = key.lastIndexOf("/", end - 1)) {
    const before = keys.size;
    if (keys.add(key.slice(0, end)).size === before) return;
  }
}
