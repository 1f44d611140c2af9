import { DefaultRenderer, Listr, ListrLogger, ProcessOutput, Spinner } from "listr2";
import { drawFooter } from "./output.ts";
import { dim } from "./style.ts";
import { count } from "./text.ts";

/** More than a terminal shows. Every frame costs listr2 time for each row, even an empty one. */
const MOST_ROWS = 150;

/** listr2 would hold back all other output until it ends, and hide the cursor, which `kill -9` would leave hidden. */
class SharedOutput extends ProcessOutput {
  override hijack(): void {}
  override release(): void {}
}

/** Rows at the foot of the terminal. listr2 lays them out; they are drawn only when asked for. */
export class Board {
  private readonly spinner = new Spinner();
  private readonly list;
  private readonly finished: Promise<unknown>;
  private frame = () => "";
  private finish = () => {};

  constructor(rows: number) {
    const open = new Promise<void>((resolve) => (this.finish = resolve));
    const ready = (frame: () => string) => (this.frame = frame);
    class OnDemand extends DefaultRenderer {
      override async render(): Promise<void> {
        await super.render();
        ready(() => this.create());
      }
      override update(): void {}
      override end(): void {}
    }
    // A row with an empty title takes no room.
    const tasks = Array.from({ length: Math.min(rows, MOST_ROWS) }, () => ({ title: "", task: () => open }));
    const logger = new ListrLogger({ useIcons: true, processOutput: new SharedOutput() });
    this.list = new Listr(tasks, {
      concurrent: true,
      registerSignalListeners: false,
      renderer: OnDemand,
      rendererOptions: { logger, spinner: this.spinner },
    });
    this.finished = this.list.run();
  }

  draw(rows: string[], below: string[]): void {
    for (const [index, task] of this.list.tasks.entries()) task.title = rows[index] ?? "";
    const beyond = rows.slice(MOST_ROWS).flatMap((row) => row.split("\n"));
    const lines = [...this.frame().split("\n").filter(Boolean), ...beyond, ...below];
    // What scrolls off the top could not be erased.
    const room = Math.min(Math.max(2, (process.stdout.rows || 24) - 1), MOST_ROWS);
    const cut = [...lines.slice(0, room - 1), dim(`… ${count(lines.length - room + 1, "more line")}`)];
    drawFooter(lines.length > room ? cut : lines);
  }

  async close(): Promise<void> {
    this.finish();
    await this.finished;
    this.spinner.stop();
  }
}
