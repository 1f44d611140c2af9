import { formatDuration } from "../duration.ts";
import type { RunEvent, StepRef } from "../engine/events.ts";
import type { Finding } from "../errors.ts";
import { causeLabel } from "./findings.ts";
import { hostsOf, sharedTitle, stepKey } from "./hosts.ts";
import { bold, cyan, dim, red, yellow } from "./style.ts";
import { count, groupBy, oneLine, shorten } from "./text.ts";

const STEPS_SHOWN = 3;
const FINDINGS_SHOWN = 2;

interface RunningStep extends StepRef {
  gate?: boolean;
  text?: string;
  findings?: Finding[];
}

const undoName = ({ host, title }: Pick<StepRef, "host" | "title">) => `undo\n${host}\n${title}`;

/** What the live view knows of one task. Events only update it; text is made when a frame is drawn. */
export class TaskRow {
  private readonly steps = new Map<string, RunningStep>();
  /** For each host, how many of the task's fan-outs it is still in. */
  private readonly busy = new Map<string, number>();
  private readonly failed = new Set<string>();
  private changes = 0;

  constructor(
    readonly name: string,
    private readonly since: number,
  ) {}

  event(event: RunEvent): void {
    switch (event.type) {
      case "hosts-started":
        for (const host of event.hosts) this.busy.set(host, (this.busy.get(host) ?? 0) + 1);
        break;
      case "host-finished":
        if (event.status === "done") this.busy.set(event.host, (this.busy.get(event.host) ?? 1) - 1);
        if (event.status === "failed") this.failed.add(event.host);
        break;
      case "step-started":
        this.steps.set(event.key, event);
        break;
      case "progress": {
        const key = this.steps.has(event.key) ? event.key : undoName(event);
        const step = this.steps.get(key);
        if (step) this.steps.set(key, { ...step, text: event.text, findings: event.findings });
        break;
      }
      case "step-finished":
      case "step-failed":
      case "step-stopped":
        this.steps.delete(event.key);
        if (event.type === "step-finished" && event.status === "changed") this.changes++;
        break;
      case "undo-started":
        this.steps.set(undoName(event), { ...event, key: event.id, title: `undo: ${event.title}` });
        break;
      case "undo-finished":
        this.steps.delete(undoName(event));
        break;
      default:
    }
  }

  title(now: number, nameWidth: number, running = true): string {
    const done = [...this.busy.values()].filter((open) => open === 0).length;
    const elapsed = now - this.since;
    const facts = [
      this.busy.size > 1 && `${done}/${count(this.busy.size, "host")}`,
      this.changes > 0 ? count(this.changes, "change") : !running && "no changes",
      running ? elapsed >= 1000 && formatDuration(elapsed - (elapsed % 1000)) : formatDuration(elapsed),
    ];
    const failed = this.failed.size > 0 ? `  ${red(`${this.failed.size} failed`)}` : "";
    return `${bold(oneLine(this.name).padEnd(nameWidth))}  ${dim(facts.filter(Boolean).join(", "))}${failed}`;
  }

  /** The running steps, oldest first, each with its hosts and what it waits for. */
  details(width: number): string[] {
    const groups = [...groupBy(this.steps.values(), stepKey).values()];
    const shown = groups.slice(0, STEPS_SHOWN).flatMap((group) => {
      const { gate, host, text, findings = [] } = group.find((step) => step.text) ?? group[0];
      const hosts = hostsOf(group, 3);
      const whose = host && group.some((step) => step.text !== text) ? `${host}: ` : "";
      const short = (line: string) => shorten(line, 2 * width);
      return [
        `${short(oneLine(sharedTitle(group)))}${hosts && dim(` on ${oneLine(hosts)}`)}`,
        ...(text ? [`${gate ? yellow("waiting: ") : ""}${short(oneLine(whose + text))}`] : []),
        ...findings
          .slice(0, FINDINGS_SHOWN)
          .flatMap((finding) => [
            `${red(`${causeLabel(finding)}:`)} ${short(oneLine(finding.summary))}`,
            ...(finding.fix ? [`Fix: ${cyan(short(oneLine(finding.fix)))}`] : []),
          ]),
      ];
    });
    const hidden = groups.length - STEPS_SHOWN;
    return hidden > 0 ? [...shown, dim(`and ${count(hidden, "more step")}`)] : shown;
  }
}
