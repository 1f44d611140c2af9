import type { EarlierRun } from "../engine/world.ts";
import { InvalidInput, Refused } from "../errors.ts";
import { History } from "../journal/history.ts";
import type { OpenRun, RunStore } from "../journal/store.ts";
import { type Cluster, isOnCluster } from "./leftovers.ts";

/** A journal that is damaged or in use must not stand in the way of a rescue; every command lists it. */
function passingOver<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch (error) {
    if (error instanceof InvalidInput || error instanceof Refused) return [];
    throw error;
  }
}

/** Opens the journals of other runs that have undos left on this cluster, so that settling one is recorded there. */
export class EarlierRuns {
  private readonly store: RunStore;
  private readonly opened = new Map<string, { run: OpenRun; debts: Set<string> }>();

  constructor(store: RunStore) {
    this.store = store;
  }

  /** Those not given before. */
  async open(cluster: () => Promise<Cluster>): Promise<EarlierRun[]> {
    if (this.waiting().length === 0) return [];
    return this.peek(await cluster()).flatMap(({ id, history }) => passingOver(() => [this.take(id, history)]));
  }

  /** The same, only read. */
  peek(cluster: Cluster): { id: string; history: History }[] {
    return this.waiting()
      .flatMap((id) => passingOver(() => [{ id, history: new History(this.store.read(id)) }]))
      .filter(({ history }) => isOnCluster(history, cluster));
  }

  private waiting(): string[] {
    return this.store.withLeftovers().filter((id) => !this.opened.has(id));
  }

  private take(id: string, history: History): EarlierRun {
    const run = this.store.open(id);
    const debts = new Set(history.debts.keys());
    this.opened.set(id, { run, debts });
    return {
      history,
      flush: () => run.flush(),
      append(event) {
        run.append(event);
        if (event.type === "undo-finished" && event.status !== "failed") debts.delete(event.id);
      },
    };
  }

  async close(): Promise<void> {
    for (const { run, debts } of this.opened.values()) await run.close(debts.size > 0);
  }
}
