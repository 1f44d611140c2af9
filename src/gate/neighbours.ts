import { messageOf } from "../errors.ts";
import { canHeal, hasStatus, NotServed } from "../kube/errors.ts";
import type { KubeObject } from "../kube/object.ts";
import type { Selection, Watcher } from "../kube/types.ts";
import { ObjectSet, type Query } from "../readiness/index.ts";
import { kindKey } from "../readiness/kinds.ts";

/** Past this many selections of one kind, one watch of the whole kind is cheaper. */
const MAX_NARROW_WATCHES = 6;

export type Follow = (selection: Selection, watcher: Watcher) => void;

/** Why objects are not current: they have not come yet, or the watch is cut off. */
export type Gap = "loading" | { error: unknown };

interface Source {
  query: Query;
  objects?: ObjectSet;
  gap?: Gap;
}

export interface NeighbourEvents {
  /** Without an object, anything may have changed. */
  changed(query: Query, object?: KubeObject): void;
  denied(text: string): void;
}

const covers = (wide: Query, narrow: Query) =>
  (["namespace", "name", "selector"] as const).every((key) => wide[key] === undefined || wide[key] === narrow[key]);

/** The objects that a gate's own are checked against, such as a Deployment's pods and their nodes' leases. */
export class Neighbours {
  readonly #follow: Follow;
  readonly #events: NeighbourEvents;
  readonly #sources = new Map<string, Source[]>();

  constructor(follow: Follow, events: NeighbourEvents) {
    this.#follow = follow;
    this.#events = events;
  }

  get gap(): Gap | undefined {
    const gaps = [...this.#sources.values()].flat().flatMap(({ gap }) => gap ?? []);
    return gaps.find((gap) => gap !== "loading") ?? gaps[0];
  }

  list(query: Query): readonly KubeObject[] | undefined {
    const source = this.#sources.get(kindKey(query))?.find((held) => held.objects && covers(held.query, query));
    return source?.objects?.held(query);
  }

  need(query: Query): void {
    const sources = this.#sources.get(kindKey(query)) ?? [];
    if (sources.some((source) => covers(source.query, query))) return;
    const wanted = sources.length < MAX_NARROW_WATCHES ? query : { kind: query.kind, group: query.group };
    const source: Source = { query: wanted, gap: "loading" };
    this.#sources.set(kindKey(query), [...sources, source]);
    this.#follow(wanted, this.#watcher(source));
  }

  #watcher(source: Source): Watcher {
    const settle = (objects: KubeObject[] | undefined, gap?: Gap) => {
      Object.assign(source, { objects: objects && new ObjectSet(objects), gap });
      this.#events.changed(source.query);
    };
    return {
      listed: (objects) => settle(objects),
      changed: (object, deleted) => {
        if (deleted) source.objects?.delete(object);
        else source.objects?.set(object);
        this.#events.changed(source.query, object);
      },
      lost: (error) => {
        if (error instanceof NotServed) return settle([]);
        if (!hasStatus(error, 403) || canHeal(error)) return settle(undefined, { error });
        if (source.gap || source.objects) this.#events.denied(messageOf(error));
        return settle(undefined);
      },
    };
  }
}
