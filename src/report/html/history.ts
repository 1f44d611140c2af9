import type { EventOf, OwedUndo, RunEvent, StepRef, TaskNode } from "../../engine/events.ts";

const LONG_SILENCE = 60_000;

/** Times are milliseconds of running: the pauses between sittings are left out. */
export interface Interval {
  from: number;
  to: number;
}

export interface Sitting extends Interval {
  start: EventOf<"run-started">;
  /** Absent if the journal breaks off. */
  end?: EventOf<"run-finished">;
}

export interface Span extends Interval, Omit<StepRef, "key"> {
  kind: "step" | "gate" | "undo";
  status: EventOf<"step-finished">["status"] | "failed" | "stopped" | "unfinished";
  intent?: EventOf<"intent">;
  failure?: EventOf<"step-failed">;
}

export interface TaskSpan extends Interval {
  task: string;
  status: EventOf<"task-finished">["status"] | "unfinished";
  changed: boolean;
}

export interface History {
  tasks: TaskNode[];
  sittings: Sitting[];
  taskSpans: TaskSpan[];
  spans: Span[];
  undos: Map<string, { undo: OwedUndo; end?: EventOf<"undo-finished"> }>;
  finishedSteps: Set<string>;
  notes: EventOf<"note">[];
  length: number;
}

function readSitting(history: History, start: EventOf<"run-started">, events: RunEvent[]): void {
  const sitting: Sitting = { start, from: history.length, to: history.length };
  const steps = new Map<string, Span>();
  const tasks = new Map<string, TaskSpan>();
  const now = () => ({ from: sitting.to, to: sitting.to });
  const open = (key: string, { task, host, title }: Omit<StepRef, "key">, kind: Span["kind"] = "step") => {
    const span: Span = { task, host, title, kind, status: "unfinished", ...now() };
    history.spans.push(span);
    steps.set(key, span);
    return span;
  };
  const close = (key: string, ref: Omit<StepRef, "key">, ending: Partial<Span>) => {
    Object.assign(steps.get(key) ?? open(key, ref), ending, { to: sitting.to });
    steps.delete(key);
  };
  const openTask = (task: string) => {
    const span: TaskSpan = { task, status: "unfinished", changed: false, ...now() };
    history.taskSpans.push(span);
    tasks.set(task, span);
    return span;
  };
  let over = false;
  for (const event of events) {
    // A clock that is set back must not make time run backwards.
    const time = Math.max(sitting.to, sitting.from + event.time - start.time);
    // A later run that puts back what this one left writes that here too, however long after.
    over ||= sitting.end !== undefined || (event.type === "undo-started" && time - sitting.to > LONG_SILENCE);
    if (!over) sitting.to = time;
    switch (event.type) {
      case "task-started":
        openTask(event.task);
        break;
      case "task-finished": {
        const { task, status, changed } = event;
        Object.assign(tasks.get(task) ?? openTask(task), { status, changed, to: sitting.to });
        tasks.delete(task);
        break;
      }
      case "step-started":
        if (steps.has(event.key)) close(event.key, event, { status: "stopped" });
        open(event.key, event, event.gate ? "gate" : "step");
        break;
      case "intent":
        Object.assign(steps.get(event.key) ?? {}, { intent: event });
        break;
      case "step-finished":
        history.finishedSteps.add(event.key);
        close(event.key, event, { status: event.status });
        break;
      case "step-failed":
        close(event.key, event, { status: "failed", failure: event });
        break;
      case "step-stopped":
        close(event.key, event, { status: "stopped" });
        break;
      case "undo-owed":
        history.undos.set(event.undo.id, { undo: event.undo });
        break;
      case "undo-started":
        open(`undo ${event.id}`, event, "undo");
        break;
      case "undo-finished": {
        const owed = history.undos.get(event.id);
        if (owed) owed.end = event;
        const status = event.status === "done" ? "changed" : "failed";
        if (event.status !== "dropped") close(`undo ${event.id}`, event, { kind: "undo", status });
        break;
      }
      case "note":
        history.notes.push(event);
        break;
      case "run-finished":
        sitting.end = event;
        break;
      default:
    }
  }
  for (const unfinished of [...steps.values(), ...tasks.values()]) unfinished.to = sitting.to;
  if (start.tasks.length > 0) history.tasks = start.tasks;
  history.sittings.push(sitting);
  history.length = sitting.to;
}

export function readHistory(events: RunEvent[]): History {
  const history: History = {
    tasks: [],
    sittings: [],
    taskSpans: [],
    spans: [],
    undos: new Map(),
    finishedSteps: new Set(),
    notes: [],
    length: 0,
  };
  const starts = events.flatMap((start, index) => (start.type === "run-started" ? [{ start, index }] : []));
  for (const [nth, { start, index }] of starts.entries()) {
    readSitting(history, start, events.slice(index + 1, starts[nth + 1]?.index));
  }
  return history;
}

/** How long at least one of the intervals lasted. */
export function covered(intervals: Interval[]): number {
  let total = 0;
  let reached = 0;
  for (const { from, to } of intervals.toSorted((a, b) => a.from - b.from)) {
    total += Math.max(0, to - Math.max(from, reached));
    reached = Math.max(reached, to);
  }
  return total;
}
