import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { EventOf, RunEvent, RunStatus } from "../engine/events.ts";
import { InvalidInput } from "../errors.ts";
import { suggest } from "../source/suggest.ts";
import { JournalFile, type JournalContents, parseRecord, readJournal, syncFolder } from "./file.ts";
import { claim, liveOwner } from "./owner.ts";

export interface RunSummary {
  run: string;
  workflow: string;
  user: string;
  started: number;
  status: RunStatus | "running" | "killed" | "undone";
  /** Until its last record. */
  milliseconds: number;
}

/** Open for writing, by this process alone. */
export interface OpenRun {
  /** What was there before. */
  events: RunEvent[];
  append(event: RunEvent): void;
  flush(): Promise<void>;
  close(hasLeftovers: boolean): Promise<void>;
}

/** `runs/ID/` in the state folder: journal.jsonl, sources.json, and while they apply, `owner` and `leftovers`. */
export class RunStore {
  readonly stateDir: string;
  private readonly folder: string;

  constructor(stateDir: string) {
    this.stateDir = stateDir;
    this.folder = join(stateDir, "runs");
  }

  /** Sorts by time. */
  static newId(): string {
    const stamp = new Date()
      .toISOString()
      .replace(/[-:.Z]/g, "")
      .replace("T", "-");
    return `${stamp}-${randomBytes(2).toString("hex")}`;
  }

  /** Oldest first. */
  ids(): string[] {
    const names = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return names.filter((id) => existsSync(this.journalOf(id))).sort();
  }

  /** A run by its id, or by a start or end of it that only one has. */
  find(given: string): string {
    const ids = this.ids();
    const [only, other] = ids.filter((id) => id.startsWith(given) || id.endsWith(given));
    if (only && !other) return only;
    const message = only ? `several runs match "${given}"` : `there is no run "${given}" in ${this.stateDir}`;
    throw new InvalidInput({ message, hint: suggest(given, ids) ?? "`keelhaul runs` lists them" });
  }

  latest(): string {
    const id = this.ids().at(-1);
    if (id) return id;
    throw new InvalidInput({
      message: `no runs are recorded in ${this.stateDir}`,
      hint: "give the run's -i or --state-dir",
    });
  }

  summaries(): RunSummary[] {
    return this.ids().flatMap((id) => this.summary(id) ?? []);
  }

  read(id: string): RunEvent[] {
    return readJournal(this.journalOf(id)).events;
  }

  /** Undefined for a run that was killed before its first record. */
  summary(id: string): RunSummary | undefined {
    const content = readFileSync(this.journalOf(id));
    const recordAt = (start: number) =>
      parseRecord(content.toString("utf8", start, content.indexOf(10, start))) as RunEvent | undefined;
    const latest = (type: string) => recordAt(content.lastIndexOf(`\n{"type":"${type}`) + 1);
    const first = recordAt(content.indexOf(10) + 1);
    if (first?.type !== "run-started") return undefined;
    const sitting = (latest('run-started"') ?? first) as EventOf<"run-started">;
    const end = latest('run-finished"');
    const ended = end?.type === "run-finished" && end.time >= sitting.time ? end : undefined;
    const undone = sitting.sitting === "undo" && ended?.status === "done";
    return {
      run: id,
      workflow: first.workflow,
      user: first.user,
      started: first.time,
      status: this.isLive(id) ? "running" : undone ? "undone" : (ended?.status ?? "killed"),
      milliseconds: (ended ?? latest("") ?? sitting).time - first.time,
    };
  }

  /** Runs that have undos left, or were killed and may have. */
  withLeftovers(): string[] {
    return this.ids().filter((id) => existsSync(this.fileOf(id, "leftovers")) && !this.isLive(id));
  }

  isLive(id: string): boolean {
    return liveOwner(this.fileOf(id, "owner")) !== undefined;
  }

  sources(id: string): Record<string, string> {
    return JSON.parse(readFileSync(this.fileOf(id, "sources.json"), "utf8")) as Record<string, string>;
  }

  saveSources(id: string, sources: Record<string, string>): void {
    const file = this.fileOf(id, "sources.json");
    writeFileSync(`${file}.new`, JSON.stringify(sources), { mode: 0o600, flush: true });
    renameSync(`${file}.new`, file);
  }

  /** Makes the run's folder if it is new. Throws Refused if another process has it open. */
  open(id: string, sources?: Record<string, string>): OpenRun {
    const folder = join(this.folder, id);
    const made = mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (made && made.length <= this.stateDir.length)
      writeFileSync(join(this.stateDir, ".gitignore"), "*\n", { mode: 0o600 });
    const release = claim(this.fileOf(id, "owner"), id);
    try {
      if (sources) this.saveSources(id, sources);
      writeFileSync(this.fileOf(id, "leftovers"), "", { mode: 0o600 });
      const file = this.journalOf(id);
      const { events, bytes }: JournalContents = existsSync(file) ? readJournal(file) : { events: [], bytes: 0 };
      const journal = new JournalFile(file, bytes);
      if (made) syncFolder(this.folder);
      return {
        events,
        append: (event) => journal.append(event),
        flush: () => journal.flush(),
        close: async (hasLeftovers) => {
          await journal.close();
          if (!hasLeftovers) rmSync(this.fileOf(id, "leftovers"), { force: true });
          release();
        },
      };
    } catch (error) {
      release();
      throw error;
    }
  }

  private fileOf(id: string, name: string): string {
    return join(this.folder, id, name);
  }

  private journalOf(id: string): string {
    return this.fileOf(id, "journal.jsonl");
  }
}
