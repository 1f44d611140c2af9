import type { KubeObject } from "../kube/object.ts";
import { kindKey, kindOf } from "./kinds.ts";
import { ObjectIndex } from "./object-index.ts";
import type { Query, Surroundings } from "./types.ts";

/** A read that was refused or failed, in the API's words. */
export interface DeniedRead {
  query: Query;
  message: string;
}

const scopeKey = (query: Query) =>
  [kindKey(query), query.namespace ?? "", query.name ?? "", query.selector ?? ""].join(" ");

/** The query, and every wider one whose answer holds its answer. */
function widenings({ kind, group, ...narrow }: Query): Query[] {
  const either = (value?: string) => (value ? [undefined, value] : [undefined]);
  return either(narrow.namespace).flatMap((namespace) =>
    either(narrow.name).flatMap((name) =>
      either(narrow.selector).map((selector) => ({ kind, group, namespace, name, selector })),
    ),
  );
}

/** A changing set of objects that tells "there are none" from "they were not read". */
export class ObjectSet implements Surroundings {
  now?: number;
  readonly #kinds = new Map<string, ObjectIndex>();
  readonly #read = new Set<string>();
  readonly #denied = new Map<string, DeniedRead>();

  /**
   * A kind among these objects counts as read: in its one namespace, or everywhere if it has several.
   * Objects added later by `set` say nothing of what was read: call `markRead`.
   */
  constructor(objects: Iterable<KubeObject> = [], now?: number) {
    this.now = now;
    const scopes = new Map<string, Query>();
    for (const object of objects) {
      this.set(object);
      const kind = kindOf(object);
      const { namespace } = object.metadata;
      const seen = scopes.get(kindKey(kind));
      scopes.set(kindKey(kind), seen && seen.namespace !== namespace ? kind : { ...kind, namespace });
    }
    for (const scope of scopes.values()) this.markRead(scope);
  }

  set(object: KubeObject): void {
    const key = kindKey(kindOf(object));
    const index = this.#kinds.get(key) ?? new ObjectIndex();
    this.#kinds.set(key, index);
    index.set(object);
  }

  delete(object: KubeObject): void {
    this.#kinds.get(kindKey(kindOf(object)))?.delete(object);
  }

  /** Makes these objects the whole answer to the query, as after a list request. */
  replace(query: Query, objects: Iterable<KubeObject>): void {
    for (const old of this.held(query)) this.delete(old);
    for (const object of objects) this.set(object);
    this.markRead(query);
  }

  markRead(query: Query): void {
    this.#read.add(scopeKey(query));
    this.#denied.delete(scopeKey(query));
  }

  markDenied(query: Query, message: string): void {
    this.#read.delete(scopeKey(query));
    this.#denied.set(scopeKey(query), { query, message });
  }

  get denied(): DeniedRead[] {
    return [...this.#denied.values()];
  }

  list(query: Query): readonly KubeObject[] | undefined {
    return widenings(query).some((wider) => this.#read.has(scopeKey(wider))) ? this.held(query) : undefined;
  }

  /** The matching objects that are here, whether or not they are all that exist. */
  held(query: Query): readonly KubeObject[] {
    return this.#kinds.get(kindKey(query))?.find(query) ?? [];
  }

  all(): KubeObject[] {
    return [...this.#kinds.values()].flatMap((index) => index.all());
  }
}
