import type { Leftover } from "../engine/events.ts";
import { InvalidInput, messageOf } from "../errors.ts";
import { History } from "../journal/history.ts";
import type { RunStore } from "../journal/store.ts";

export interface Cluster {
  identity?: string;
  inventory?: string;
}

/** One state folder may serve several clusters. A run that never learnt its cluster's CA goes by its inventory. */
export function isOnCluster({ identity, latest }: History, cluster: Cluster): boolean {
  return identity === undefined ? latest?.invocation.inventory === cluster.inventory : identity === cluster.identity;
}

/** What the runs that are not going on have left. A journal that cannot be read is itself listed, not passed over. */
export function leftoversIn(store: RunStore, counts: (history: History) => boolean = () => true): Leftover[] {
  return store.withLeftovers().flatMap((run) => {
    try {
      const history = new History(store.read(run));
      return counts(history) ? history.leftovers() : [];
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error;
      return [{ run, title: "whatever this run had not put back", state: "owed" as const, why: messageOf(error) }];
    }
  });
}
