import type { Disruption, Note } from "../action.ts";
import type { Secrets } from "../secrets.ts";
import type { Leftover, OwedUndo, TaskNode } from "./events.ts";
import { type Frame, within } from "./frame.ts";
import type { Plan, PlanLine, PlannedDisruption } from "./plan-types.ts";

export const UNDO_TIMES = {
  always: "when its block ends",
  success: "on success",
  failure: "on failure",
  later: "later",
};

/** What one step comes to on one host. */
export interface Entry extends Omit<PlanLine, "task" | "step" | "hosts" | "provisional"> {
  disruptions?: Disruption[];
  blockers?: string[];
  basis?: string;
  /** It is made from a secret. */
  hidden?: boolean;
  refused?: boolean;
}

/** What a saved plan holds a later run to, for one step on one host. */
export interface Commitment {
  key: string;
  title: string;
  host?: string;
  state: PlanLine["state"];
  basis?: string;
  hidden?: boolean;
}

const NAMES = new Set(["task", "step", "hosts", "state", "action", "kind", "run", "host"]);

/** Gathers a plan as the steps report. Hosts with the same result share a line. */
export class PlanBuilder {
  readonly offline: boolean;
  readonly assumedFacts?: object;
  /** Hosts, and "cluster", that did not answer, so that no later step waits for them again. */
  readonly unreachable = new Map<string, Error>();
  readonly commitments: Commitment[] = [];
  /** Every step that fails is a safety rule. */
  refused = true;
  private readonly leftovers: Leftover[];
  private readonly committing: boolean;
  /** By the step's order, then by what it says. */
  private readonly lines = new Map<string, Map<string, { line: PlanLine; shared: Partial<PlanLine> }>>();
  private readonly disruptions = new Map<string, PlannedDisruption & { turns: Map<string, string> }>();
  private readonly blockers = new Set<string>();
  private readonly notes = new Map<string, Note>();
  private readonly counts = { change: 0, right: 0, skipped: 0, passes: 0, waits: 0, deferred: 0, unknown: 0, fails: 0 };

  constructor(options: { offline: boolean; assumedFacts?: object; committing: boolean; leftovers: Leftover[] }) {
    this.offline = options.offline;
    this.assumedFacts = options.assumedFacts;
    this.committing = options.committing;
    this.leftovers = options.leftovers;
  }

  add(frame: Frame, entry: Entry): void {
    const { state, title, basis, hidden } = entry;
    const host = (frame.host ?? frame.at)?.name;
    this.counts[state]++;
    this.addLine(frame, entry, host);
    for (const disruption of entry.disruptions ?? []) this.addDisruption(frame, disruption, state === "change");
    for (const blocker of entry.blockers ?? []) this.blockers.add(blocker);
    if (state === "fails") {
      this.blockers.add(`${host ? `${host}: ` : ""}${entry.reason}`);
      this.refused &&= entry.refused === true;
    }
    if (this.committing && entry.changes) this.commitments.push({ key: frame.key, title, host, state, basis, hidden });
  }

  private addLine(frame: Frame, entry: Entry, host?: string): void {
    const { task, key, batchAt, upstream } = frame;
    // Hosts share a line whichever batch they are in.
    const order = batchAt === undefined ? frame.order : frame.order.slice(0, batchAt) + frame.order.slice(batchAt + 1);
    const { state, action, changes, title, summary, reason, detail, diff, undos, isUndo } = entry;
    const provisional = (upstream.pending !== undefined && !this.offline) || undefined;
    const shared = {
      title: withoutHost(title, host),
      summary: summary && withoutHost(summary, host),
      reason: reason && withoutHost(reason, host),
      detail: detail && withoutHost(detail, host),
      diff: diff && withoutHost(diff, host),
      undos: undos?.map((text) => withoutHost(text, host)),
    };
    const identity = `${state}${provisional}${Object.values(shared).join("\0")}`;
    let alike = this.lines.get(order);
    if (!alike) this.lines.set(order, (alike = new Map()));
    const known = alike.get(identity);
    if (known && host) known.line.hosts.push(host);
    if (known) return;
    const step = key.replace(/\/@[^/]*/g, "");
    const said = { title, summary, reason, detail, diff, undos, isUndo };
    alike.set(identity, {
      shared,
      line: { task, step, hosts: host ? [host] : [], state, action, changes, ...said, provisional },
    });
  }

  private addDisruption(frame: Frame, { kind, target: what }: Disruption, certain: boolean): void {
    const { task, order, atOnce, turn } = frame;
    const place = (frame.at ?? frame.host)?.name;
    const isUnplaced = kind === "restart" && place && what?.includes(place) === false;
    const target = isUnplaced ? `${what} on ${place}` : (what ?? place ?? "");
    const key = `${kind} ${task} ${certain}`;
    const known = this.disruptions.get(key) ?? { kind, task, certain, atOnce, targets: [], turns: new Map() };
    this.disruptions.set(key, known);
    known.atOnce = Math.max(known.atOnce, atOnce);
    known.turns.set(target, known.turns.get(target) ?? order + String(turn).padStart(12, "0"));
  }

  /** A `defer`. */
  undo(frame: Frame, position: number, { title, when, host }: OwedUndo): void {
    const where = host && host !== frame.host?.name ? ` on ${host}` : "";
    const reason = `runs${where} ${UNDO_TIMES[when]}`;
    this.addLine(
      within(frame, "undo", position),
      { state: "deferred", title, reason, changes: false, isUndo: true },
      frame.host?.name,
    );
  }

  /** `settle: later`; true if there is anything to settle. */
  settleLater(frame: Frame, title: string): boolean {
    const titles = this.leftovers.filter(({ later }) => later).map((leftover) => leftover.title);
    const state = titles.length > 0 ? "change" : "right";
    this.add(frame, { state, title, changes: true, detail: titles.join("\n") || undefined });
    if (titles.length > 0) frame.upstream.pending ??= title;
    return titles.length > 0;
  }

  /** `settle: void`; true if there may be anything to drop. */
  voidUndos(frame: Frame, title: string): boolean {
    const mayDrop = this.leftovers.length > 0;
    this.add(frame, { state: mayDrop ? "change" : "right", title, changes: true });
    return mayDrop;
  }

  /** A plan fixes nothing, and a note downstream of a change may not come true. */
  note(note: Note, { upstream, unsure }: Frame): void {
    if (note.kind !== "fixed" && !upstream.pending && !unsure) this.notes.set(`${note.kind} ${note.text}`, note);
  }

  build(head: { workflow: string; cluster?: string; tasks: TaskNode[] }, secrets: Secrets): Plan {
    const byFirst = ([a]: [string, unknown], [b]: [string, unknown]) => Number(a > b) - Number(a < b);
    const lines = [...this.lines]
      .sort(byFirst)
      .flatMap(([, alike]) => [...alike.values()])
      .map(({ line, shared }) => (line.hosts.length > 1 ? { ...line, ...shared } : line));
    const disruptions = [...this.disruptions.values()]
      .map(({ turns, ...disruption }) => {
        const ordered = [...turns].map(([target, turn]): [string, string] => [turn, target]).sort(byFirst);
        return [ordered[0]?.[0] ?? "", { ...disruption, targets: ordered.map(([, target]) => target) }] as [
          string,
          PlannedDisruption,
        ];
      })
      .sort(byFirst)
      .map(([, disruption]) => disruption);
    const { offline, leftovers, counts } = this;
    const hide = <T>(value: T) => secrets.hideIn(value, NAMES);
    const said = { lines, disruptions, blockers: [...this.blockers], notes: [...this.notes.values()] };
    return {
      ...head,
      offline,
      lines: hide(said.lines),
      disruptions: hide(said.disruptions),
      blockers: hide(said.blockers),
      notes: hide(said.notes),
      leftovers,
      counts,
    };
  }
}

/** So that "drain w-1" and "drain w-2" are one line. */
function withoutHost(text: string, host?: string): string {
  if (host === undefined || !text.includes(host)) return text;
  const [first = "", ...rest] = text.split(host);
  return rest.reduce(
    (done, after) => done + (/[\w-]$/.test(done) || /^[\w-]/.test(after) ? host : "<host>") + after,
    first,
  );
}
