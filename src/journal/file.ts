import { closeSync, fdatasync, fsyncSync, ftruncateSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { RunEvent } from "../engine/events.ts";
import { InvalidInput, messageOf } from "../errors.ts";
import { reading } from "../source/text.ts";

export const JOURNAL_FORMAT = 1;

/** Given up when the disk fills, so that the undos and the run's end can still be recorded. */
const RESERVE_BYTES = 256 * 1024;

export interface JournalContents {
  events: RunEvent[];
  /** Of the whole lines. */
  bytes: number;
}

/** One JSON record a line, after a line with the format. A last line that a crash tore is left out. */
export function readJournal(file: string): JournalContents {
  const content = reading(file, () => readFileSync(file));
  const events: RunEvent[] = [];
  let start = 0;
  for (let line = 1, end = content.indexOf(10); end !== -1; line++, end = content.indexOf(10, start)) {
    const record = parseRecord(content.toString("utf8", start, end));
    if (!record && content.indexOf(10, end + 1) === -1) break;
    if (!record) throw new InvalidInput({ message: "this record is damaged", at: { file, line } });
    if (line === 1) checkFormat(record, file);
    else events.push(record as RunEvent);
    start = end + 1;
  }
  return { events, bytes: start };
}

export function parseRecord(line: string): object | undefined {
  try {
    return (JSON.parse(line) as object | null) ?? undefined;
  } catch {
    return undefined;
  }
}

function checkFormat({ format }: { format?: unknown }, file: string): void {
  if (format === JOURNAL_FORMAT) return;
  const message = `this journal has format ${JSON.stringify(format)}, and this keelhaul reads format ${JOURNAL_FORMAT}`;
  throw new InvalidInput({ message, at: { file, line: 1 } });
}

export function syncFolder(folder: string): void {
  const descriptor = openSync(folder, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export class JournalFile {
  private readonly file: string;
  private readonly reserve: string;
  private readonly descriptor: number;
  private bytes: number;
  private syncedBytes = 0;
  private syncing?: Promise<void>;
  private fault?: Error;

  /** `bytes` is from `readJournal`, or 0 for a new one. */
  constructor(file: string, bytes: number) {
    this.file = file;
    this.reserve = join(dirname(file), "reserve");
    this.bytes = bytes;
    writeFileSync(this.reserve, Buffer.alloc(RESERVE_BYTES), { mode: 0o600 });
    this.descriptor = openSync(file, "a", 0o600);
    ftruncateSync(this.descriptor, bytes);
    if (bytes > 0) return;
    this.append({ journal: "keelhaul", format: JOURNAL_FORMAT });
    syncFolder(dirname(file));
  }

  /** Never throws: a fault comes out of `flush`, which stands before every change. */
  append(record: object): void {
    const line = Buffer.from(`${JSON.stringify(record)}\n`);
    if (this.write(line)) return;
    rmSync(this.reserve, { force: true });
    this.write(line);
  }

  private write(line: Buffer): boolean {
    try {
      if (this.fault) ftruncateSync(this.descriptor, this.bytes);
      writeFileSync(this.descriptor, line);
      this.bytes += line.length;
      return true;
    } catch (error) {
      this.fail(error);
      return false;
    }
  }

  private fail(error: unknown): void {
    this.fault ??= new Error(`the journal ${this.file} cannot be written: ${messageOf(error)}`);
  }

  /** Resolves once all that was appended is on disk. Callers at the same time share one sync. */
  async flush(): Promise<void> {
    const wanted = this.bytes;
    while (this.syncedBytes < wanted) await (this.syncing ??= this.sync());
    if (this.fault) throw this.fault;
  }

  private async sync(): Promise<void> {
    const { bytes } = this;
    await promisify(fdatasync)(this.descriptor).catch((error: unknown) => this.fail(error));
    this.syncedBytes = bytes;
    this.syncing = undefined;
  }

  async close(): Promise<void> {
    await this.flush().catch(() => {});
    closeSync(this.descriptor);
    rmSync(this.reserve, { force: true });
  }
}
