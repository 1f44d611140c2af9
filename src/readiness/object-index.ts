import type { KubeObject } from "../kube/object.ts";
import { matchesSelector, parseSelector } from "../kube/selector.ts";
import type { Query } from "./types.ts";

const NONE: ReadonlySet<KubeObject> = new Set();

const idOf = (namespace: string | undefined, name: string) => `${namespace ?? ""}/${name}`;

/** Every bucket that holds this object: by name and by label, in its namespace and in all ("*"). */
function bucketsOf({ metadata }: KubeObject): string[] {
  const terms = ["", ...Object.entries(metadata.labels ?? {}).map(([key, value]) => `${key}=${value}`)];
  const scopes = metadata.namespace ? ["*", metadata.namespace] : ["*"];
  return [`name ${metadata.name}`, ...scopes.flatMap((scope) => terms.map((term) => `${scope} ${term}`))];
}

/** The objects of one kind. A lookup costs about as much as its result is long. */
export class ObjectIndex {
  readonly #byId = new Map<string, KubeObject>();
  readonly #buckets = new Map<string, Set<KubeObject>>();

  set(object: KubeObject): void {
    this.delete(object);
    this.#byId.set(idOf(object.metadata.namespace, object.metadata.name), object);
    for (const key of bucketsOf(object)) this.#buckets.set(key, (this.#buckets.get(key) ?? new Set()).add(object));
  }

  delete({ metadata }: KubeObject): void {
    const id = idOf(metadata.namespace, metadata.name);
    const held = this.#byId.get(id);
    if (!held) return;
    this.#byId.delete(id);
    for (const key of bucketsOf(held)) {
      const bucket = this.#buckets.get(key);
      bucket?.delete(held);
      if (bucket?.size === 0) this.#buckets.delete(key);
    }
  }

  all(): KubeObject[] {
    return [...this.#byId.values()];
  }

  find({ namespace, name, selector }: Query): KubeObject[] {
    const requirements = parseSelector(selector ?? "");
    const matches = (object: KubeObject) => matchesSelector(requirements, object.metadata.labels);
    if (name !== undefined && namespace) {
      const object = this.#byId.get(idOf(namespace, name));
      return object && matches(object) ? [object] : [];
    }
    const bucket = (key: string) => this.#buckets.get(key) ?? NONE;
    if (name !== undefined) return [...bucket(`name ${name}`)].filter(matches);

    const scope = namespace || "*";
    const size = (sets: ReadonlySet<KubeObject>[]) => sets.reduce((sum, set) => sum + set.size, 0);
    let narrowest = [bucket(`${scope} `)];
    for (const { key, operator, values } of requirements) {
      if (operator !== "In") continue;
      const sets = [...new Set(values)].map((value) => bucket(`${scope} ${key}=${value}`));
      if (size(sets) < size(narrowest)) narrowest = sets;
    }
    return narrowest.flatMap((set) => [...set].filter(matches));
  }
}
