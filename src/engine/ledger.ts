import { type Debt, placeOf } from "../journal/history.ts";
import type { Recorder } from "./world.ts";

export interface Entry extends Debt {
  /** The journal of the earlier run that it is from. */
  from?: Recorder;
  parked?: boolean;
  /** It came from a journal, so its secrets must be put back into it. */
  sealed?: boolean;
  /** Its block has ended well, so running it starts nothing again. */
  closed?: boolean;
}

/** The undos that have not run yet, oldest first. */
export class Ledger {
  private readonly entries = new Map<string, Entry>();
  private readonly byPlace = new Map<string, Set<Entry>>();
  /** Of earlier runs. */
  readonly adopted = new Set<Entry>();

  add(entry: Entry): void {
    this.entries.set(entry.undo.id, entry);
    if (entry.from) return void this.adopted.add(entry);
    const place = placeOf(entry.undo.block);
    this.byPlace.set(place, (this.byPlace.get(place) ?? new Set<Entry>()).add(entry));
  }

  get(id: string): Entry | undefined {
    return this.entries.get(id);
  }

  remove(entry: Entry): void {
    this.entries.delete(entry.undo.id);
    this.adopted.delete(entry);
    this.byPlace.get(placeOf(entry.undo.block))?.delete(entry);
  }

  all(): Entry[] {
    return [...this.entries.values()];
  }

  /** Those that wait for this block's end. */
  of(block: string): Entry[] {
    return this.entries.size === 0 ? [] : [...(this.byPlace.get(placeOf(block)) ?? [])];
  }
}
