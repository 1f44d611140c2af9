import { messageOf } from "../errors.ts";
import { meansNone } from "../kube/errors.ts";
import type { KubeObject } from "../kube/object.ts";
import type { Watcher } from "../kube/types.ts";
import { type Query, related, type Surroundings } from "../readiness/index.ts";
import { kindKey } from "../readiness/kinds.ts";
import { judgeObject } from "./judge-object.ts";
import { type Follow, type Gap, Neighbours } from "./neighbours.ts";
import { type Subject, Tally } from "./tally.ts";
import type { Assessment, Gate, GateContext, Target } from "./types.ts";

interface Watched {
  target: Target;
  subjects: Map<string, Subject>;
  /** The names that were asked for and are not there. */
  missing: Set<string>;
  gap?: Gap;
}

const idOf = ({ metadata }: KubeObject) => `${metadata.namespace ?? ""}/${metadata.name}`;
const readKey = (query: Query, namespace = "", name = "") => `${kindKey(query)} ${namespace} ${name}`;

/** What a gate knows now. It judges again only the objects that a change may affect. */
export class Observation {
  readonly #gate: Gate;
  readonly #context: GateContext;
  readonly #tally: Tally;
  readonly #neighbours: Neighbours;
  readonly #watched: Watched[];
  readonly #dirty = new Set<Subject>();
  /** Who read what when they were judged. */
  readonly #readers = new Map<string, Set<Subject>>();

  /** `changed` is told whether the news is about the gate's own objects. */
  constructor(gate: Gate, context: GateContext, follow: Follow, changed: (isSubject: boolean) => void) {
    this.#gate = gate;
    this.#context = context;
    this.#tally = new Tally(gate);
    this.#neighbours = new Neighbours(follow, {
      changed: (query, object) => {
        if (object) this.#doubtReaders(query, object);
        else this.doubtAll();
        changed(false);
      },
      denied: (text) =>
        context.note?.({ kind: "warning", text: `a gate trusts a status that it cannot check: ${text}` }),
    });
    this.#watched = gate.targets.map((target) => ({ target, subjects: new Map(), missing: new Set(), gap: "loading" }));
    for (const watched of this.#watched) {
      const { names, uids: _, ...selection } = watched.target;
      const name = names?.length === 1 ? names[0] : selection.name;
      follow(
        { ...selection, name, scope: selection.scope ?? (names && "context") },
        this.#watcher(watched, () => changed(true)),
      );
    }
  }

  get objects(): KubeObject[] {
    return this.#subjects().map(({ object }) => object);
  }

  get obstacles(): KubeObject[] {
    return this.#tally.obstacles;
  }

  /** Leases run out with no event to say so. */
  doubtAll(): void {
    this.#readers.clear();
    for (const subject of this.#subjects()) this.#dirty.add(subject);
  }

  /** Undefined while a first answer is on its way. */
  assess(): Assessment | undefined {
    const gaps = [...this.#watched.map(({ gap }) => gap), this.#neighbours.gap].filter((gap) => gap !== undefined);
    const cut = gaps.find((gap) => gap !== "loading");
    if (cut) return { verdict: "unknown", reason: messageOf(cut.error), error: cut.error };
    if (gaps.length > 0) return undefined;
    for (const subject of this.#dirty) if (!subject.gone) this.#judge(subject);
    this.#dirty.clear();
    const missing = this.#watched.flatMap(({ target, missing: names }) => [...names].map((n) => `${target.kind} ${n}`));
    return this.#tally.verdict(missing);
  }

  #subjects(): Subject[] {
    return this.#watched.flatMap(({ subjects }) => [...subjects.values()]);
  }

  #judge(subject: Subject): void {
    const around: Surroundings = {
      now: this.#context.kube.now(),
      list: (query) => {
        const key = readKey(query, query.namespace, query.name);
        this.#readers.set(key, (this.#readers.get(key) ?? new Set()).add(subject));
        return this.#neighbours.list(query);
      },
    };
    this.#tally.record(subject, judgeObject(subject.object, around, this.#gate));
  }

  #doubtReaders(query: Query, { metadata }: KubeObject): void {
    for (const namespace of [metadata.namespace, ""]) {
      for (const name of [metadata.name, ""]) {
        const key = readKey(query, namespace, name);
        for (const subject of this.#readers.get(key) ?? []) this.#dirty.add(subject);
        this.#readers.delete(key);
      }
    }
  }

  #watcher(watched: Watched, changed: () => void): Watcher {
    const { target, subjects, missing } = watched;
    const asked = target.names ?? (target.name === undefined ? undefined : [target.name]);
    const [names, uids] = [asked && new Set(asked), target.uids && new Set(target.uids)];

    // Across namespaces, several objects may bear one name.
    const bearers = new Map<string, number>();
    const count = (name: string, step: number) => {
      const total = (bearers.get(name) ?? 0) + step;
      bearers.set(name, total);
      if (total === 0) missing.add(name);
      else missing.delete(name);
    };
    const drop = (object: KubeObject) => {
      const subject = subjects.get(idOf(object));
      if (!subject) return;
      subjects.delete(idOf(object));
      subject.gone = true;
      this.#tally.remove(subject);
      if (names) count(object.metadata.name, -1);
    };
    const hold = (object: KubeObject) => {
      if (names?.has(object.metadata.name) === false) return;
      if (uids?.has(object.metadata.uid ?? "") === false) return drop(object);
      if (names && !subjects.has(idOf(object))) count(object.metadata.name, 1);
      const subject = Object.assign(subjects.get(idOf(object)) ?? {}, { object });
      subjects.set(idOf(object), subject);
      this.#dirty.add(subject);
      if (!this.#gate.absent) for (const query of related(object)) this.#neighbours.need(query);
    };
    const listed = (objects: KubeObject[]) => {
      for (const { object } of subjects.values()) drop(object);
      for (const name of names ?? []) missing.add(name);
      objects.forEach(hold);
      watched.gap = undefined;
      changed();
    };
    return {
      listed,
      changed(object, deleted) {
        (deleted ? drop : hold)(object);
        changed();
      },
      lost: (error) => {
        if (this.#gate.absent && meansNone(error)) return listed([]);
        watched.gap = { error };
        changed();
      },
    };
  }
}
