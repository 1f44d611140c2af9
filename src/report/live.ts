import type { EventOf, RunEvent } from "../engine/events.ts";
import { Board } from "./board.ts";
import { hostsOf, sharedTitle, withoutHost } from "./hosts.ts";
import { NOTE_KINDS } from "./notes.ts";
import { drawFooter } from "./output.ts";
import { print } from "./print.ts";
import { bold, dim, green, red, yellow } from "./style.ts";
import { TaskRow } from "./task-rows.ts";
import { clean, groupBy, hang, linesOf, oneLine } from "./text.ts";

const FRAME_MS = 150;
const OUTSIDE_TASKS = "putting back";

/** Running tasks stay at the foot of the terminal. Finished ones, notes and undos scroll away above them. */
export class LiveView {
  private readonly rows = new Map<string, TaskRow>();
  private readonly timer = setInterval(() => this.draw(), FRAME_MS).unref();
  /** Undos that went well wait for their task's end, so that all hosts share a line. */
  private undone: EventOf<"undo-finished">[] = [];
  private stopping?: string;
  private board?: Board;
  private lines: string[] = [];
  private nameWidth = 0;
  private total = 0;
  private finished = 0;
  private paused = false;

  event(event: RunEvent): void {
    if (event.type === "run-started") return this.start(event);
    if (event.type === "task-started") this.rows.set(event.task, new TaskRow(event.task, event.time));
    if (event.type === "undo-started" && !this.rows.has(event.task) && !this.rows.has(OUTSIDE_TASKS)) {
      this.rows.set(OUTSIDE_TASKS, new TaskRow(OUTSIDE_TASKS, event.time));
    }
    if ("task" in event) (this.rows.get(event.task ?? "") ?? this.rows.get(OUTSIDE_TASKS))?.event(event);
    if (event.type === "undo-finished" && event.status === "done") this.undone.push(event);
    if (event.type === "step-stopped") this.stopping = event.reason;
    for (const line of this.lasting(event)) this.lines.push(line);
    if (event.type === "task-finished") {
      this.tellUndone(event.task);
      this.rows.delete(event.task);
      if (event.status === "done" || event.status === "skipped") this.finished++;
    }
  }

  /** While paused the terminal is another's; lines are held for later. */
  setPaused(paused: boolean): void {
    this.flush();
    drawFooter([]);
    this.paused = paused;
  }

  async close(): Promise<void> {
    this.stop();
    await this.board?.close();
  }

  stop(): void {
    clearInterval(this.timer);
    this.tellUndone();
    this.paused = false;
    this.setPaused(true);
  }

  private start({ tasks, workflow, run, sitting }: EventOf<"run-started">): void {
    this.total = sitting === "undo" ? 0 : tasks.length;
    this.nameWidth = Math.min(32, Math.max(0, ...tasks.map(({ name }) => name.length)));
    this.board ??= new Board(tasks.length + 1);
    const verb = { run: "Running", resume: "Resuming", undo: "Undoing" }[sitting];
    this.lines.push(`${verb} ${bold(oneLine(workflow))} ${dim(`(run ${oneLine(run)})`)}`);
  }

  private lasting(event: RunEvent): string[] {
    const host = "host" in event ? event.host : undefined;
    const said = "title" in event ? event.title : "text" in event ? event.text : "";
    const on = host && !said.includes(host) ? dim(` on ${oneLine(host)}`) : "";
    switch (event.type) {
      case "task-finished": {
        const title = this.rows.get(event.task)?.title(event.time, this.nameWidth, false);
        if (!title || event.status === "skipped") {
          return [dim(`- ${oneLine(event.task).padEnd(this.nameWidth)}  ${event.status}`)];
        }
        if (event.status === "stopped") return [`${yellow("■")} ${title}  ${yellow("stopped")}`];
        return [`${event.status === "done" ? green("✔") : red("✖")} ${title}`];
      }
      case "step-failed":
        return [`  ${red("failed:")} ${oneLine(event.title)}${on}: ${linesOf(clean(event.message))[0]}`];
      case "undo-finished":
        if (event.status !== "failed") return [];
        return [`  ${red("undo failed:")} ${oneLine(event.title)}${on}: ${oneLine(event.message ?? "")}`];
      case "note": {
        const { label, paint } = NOTE_KINDS[event.kind];
        return hang(`  ${paint(`${label.toLowerCase()}:`)} `, linesOf(clean(event.text) + on));
      }
      default:
        return [];
    }
  }

  private tellUndone(task?: string): void {
    const isDue = (undo: { task: string }) => task === undefined || undo.task === task;
    const groups = groupBy(this.undone.filter(isDue), ({ title, host }) => withoutHost(title, host));
    this.undone = this.undone.filter((undo) => !isDue(undo));
    for (const group of groups.values()) {
      const [title, hosts] = [sharedTitle(group), hostsOf(group)];
      this.lines.push(`  ${green("undo:")} ${oneLine(title.includes(hosts) ? title : `${title} on ${hosts}`)}`);
    }
  }

  private flush(): void {
    if (this.paused || this.lines.length === 0) return;
    print(this.lines.join("\n"));
    this.lines = [];
  }

  private draw(): void {
    if (this.paused) return;
    this.flush();
    const now = Date.now();
    const width = process.stdout.columns || 80;
    const rows = [...this.rows.values()].map((row) => [row.title(now, this.nameWidth), ...row.details(width)]);
    const tally = this.total > 1 ? [dim(`${this.finished} of ${this.total} tasks done`)] : [];
    if (this.stopping) tally.push(yellow(`Stopping: ${oneLine(this.stopping)}`.slice(0, width - 1)));
    this.board?.draw(
      rows.map((lines) => lines.join("\n")),
      tally,
    );
  }
}
