import { formatDuration } from "../duration.ts";
import type { EventOf, RunEvent } from "../engine/events.ts";
import { causeLabel } from "./findings.ts";
import { stepKey } from "./hosts.ts";
import { print } from "./print.ts";
import { clean, hang, linesOf, oneLine } from "./text.ts";

const PROGRESS_EVERY = 5000;
const SLOW_STEP = 5000;

/** What was last said about a step's progress, for all its hosts together. */
interface Throttle {
  quietUntil: number;
  held?: EventOf<"progress">;
  timer?: NodeJS.Timeout;
}

interface OpenStep {
  since: number;
  gate: boolean;
  undo?: boolean;
  announced?: boolean;
  progress?: string;
  causes?: string;
}

/** Plain timestamped lines, for a pipe or a file. */
export class RunLog {
  private readonly steps = new Map<string, OpenStep>();
  private readonly tasks = new Map<string, number>();
  private readonly throttles = new Map<string, Throttle>();

  event(event: RunEvent): void {
    switch (event.type) {
      case "run-started": {
        const day = new Date(event.time).toISOString().slice(0, 10);
        return this.say(event, event.sitting, `${event.workflow}, run ${event.run}, by ${event.user} on ${day}`);
      }
      case "task-started":
        this.tasks.set(event.task, event.time);
        return;
      case "task-finished": {
        const took = formatDuration(event.time - (this.tasks.get(event.task) ?? event.time));
        const results = {
          done: `done in ${took}${event.changed ? "" : ", no changes"}`,
          failed: `failed after ${took}`,
        };
        const text = event.status === "done" || event.status === "failed" ? results[event.status] : event.status;
        return this.say(event, "task", text);
      }
      case "step-started":
        this.steps.set(event.key, { since: event.time, gate: event.gate ?? false });
        return;
      case "progress":
        return this.progress(event);
      case "intent": {
        const step = this.steps.get(event.key);
        // An undo's change has been announced as an undo.
        if (!step || step.undo) return;
        step.announced = true;
        return this.say(event, "change", oneLine(event.title));
      }
      case "step-finished":
        return this.finished(event);
      case "step-failed":
        this.steps.delete(event.key);
        return this.say(event, "FAILED", `${oneLine(event.title)}: ${linesOf(clean(event.message))[0]}`);
      case "step-stopped":
        this.steps.delete(event.key);
        return this.say(event, "stopped", oneLine(`${event.title}: ${event.reason}`));
      case "undo-started":
        return this.say(event, "undo", oneLine(event.title));
      case "undo-finished":
        if (event.status === "done") this.say(event, "undone", oneLine(event.title));
        if (event.status === "failed") this.say(event, "OWED", oneLine(`${event.title}: ${event.message ?? "failed"}`));
        return;
      case "note":
        return this.say(event, event.kind === "info" ? "note" : event.kind, event.text);
      default:
    }
  }

  close(): void {
    for (const { timer } of this.throttles.values()) clearTimeout(timer);
  }

  private say(event: { time: number; task?: string; host?: string }, word: string, text: string): void {
    const clock = `${new Date(event.time).toISOString().slice(11, 19)}Z`;
    const place = oneLine([event.task, event.host].filter(Boolean).join(" "));
    print(hang(`${clock} ${word.padEnd(8)}${place && `[${place}] `}`, linesOf(clean(text))).join("\n"));
  }

  private finished(event: EventOf<"step-finished">): void {
    const step = this.steps.get(event.key);
    this.steps.delete(event.key);
    const took = event.time - (step?.since ?? event.time);
    const text = oneLine(`${event.title} (${formatDuration(took)})${event.note ? `: ${event.note}` : ""}`);
    if (event.status === "passed") this.say(event, "passed", text);
    if (event.status === "changed" && (took >= SLOW_STEP || !step?.announced)) this.say(event, "changed", text);
  }

  private progress(event: EventOf<"progress">): void {
    const step = this.steps.get(event.key) ?? { since: event.time, gate: false, undo: true };
    this.steps.set(event.key, step);
    const key = stepKey(event);
    // A gate says at once what it waits for. A download that ends soon says nothing.
    const throttle = this.throttles.get(key) ?? { quietUntil: step.gate ? 0 : event.time + PROGRESS_EVERY };
    this.throttles.set(key, throttle);
    throttle.held = event;
    if (event.time >= throttle.quietUntil) return this.release(throttle, event.time);
    const due = throttle.quietUntil;
    throttle.timer ??= setTimeout(() => this.release(throttle, due), due - event.time).unref();
  }

  private release(throttle: Throttle, time: number): void {
    clearTimeout(throttle.timer);
    throttle.timer = undefined;
    const event = throttle.held;
    const step = event && this.steps.get(event.key);
    if (!event || !step) return;
    const findings = event.findings ?? [];
    const causes = findings.map(({ summary }) => summary).join("\n");
    const newCauses = causes !== "" && causes !== step.causes;
    if (event.text === step.progress && !newCauses) return;
    throttle.quietUntil = time + PROGRESS_EVERY;
    step.progress = event.text;
    this.say({ ...event, time }, step.gate ? "waiting" : "working", oneLine(`${event.title}: ${event.text}`));
    if (!newCauses) return;
    step.causes = causes;
    for (const finding of findings) {
      this.say({ ...event, time }, "why", oneLine(`${causeLabel(finding)}: ${finding.summary}`));
      if (finding.fix) this.say({ ...event, time }, "fix", finding.fix);
    }
  }
}
