import type { KubeObject } from "../kube/object.ts";
import { unmetNeeds } from "./dependencies.ts";
import type { Scene } from "./scene.ts";

/** The symptoms, and everything beneath them that is not ready. */
export class Graph {
  readonly #dependents = new Map<KubeObject, KubeObject[]>();

  constructor(symptoms: Iterable<KubeObject>, scene: Scene) {
    for (const symptom of symptoms) this.#dependents.set(symptom, []);
    for (const object of this.#dependents.keys()) {
      for (const need of unmetNeeds(object, scene)) {
        const dependents = this.#dependents.get(need);
        if (dependents) dependents.push(object);
        else this.#dependents.set(need, [object]);
      }
    }
  }

  get objects(): KubeObject[] {
    return [...this.#dependents.keys()];
  }

  has(object: KubeObject): boolean {
    return this.#dependents.has(object);
  }

  dependentsOf(object: KubeObject): readonly KubeObject[] {
    return this.#dependents.get(object) ?? [];
  }

  /** Everything that these objects hold up, nearest first, each with the next object on the way down to them. */
  above(objects: Iterable<KubeObject>): Map<KubeObject, KubeObject> {
    const via = new Map<KubeObject, KubeObject>();
    const queue = new Set(objects);
    for (const object of queue) {
      for (const dependent of this.dependentsOf(object)) {
        if (!via.has(dependent)) via.set(dependent, object);
        queue.add(dependent);
      }
    }
    return via;
  }
}
