import type { KubeObject } from "../kube/object.ts";
import { isUnreadable, judge, type ObjectSet, type Query, type Verdict } from "../readiness/index.ts";
import { isKind, kindOf } from "../readiness/kinds.ts";
import { type ClusterEvent, eventsByObject } from "./events.ts";
import type { ContainerLog, Evidence } from "./evidence.ts";

const LOG_LINES = 8;
/** What the kubelet and kubectl put in place of a log that they cannot get. */
const NO_LOG = /^(unable to retrieve container logs|Request log error)/;

/** The evidence of one diagnosis, with what the causes work out from it kept for the next one to ask. */
export class Scene {
  readonly objects: ObjectSet;
  /** Undefined when the whole cluster is examined. */
  readonly about: ReadonlySet<KubeObject> | undefined;
  readonly evidence: Evidence;
  readonly #verdicts = new Map<KubeObject, Verdict>();
  readonly #remembered = new Map<string, unknown>();

  constructor(evidence: Evidence, about?: readonly KubeObject[]) {
    this.evidence = evidence;
    this.objects = evidence.objects;
    const own = (object: KubeObject) => this.find(kindOf(object), object.metadata.namespace, object.metadata.name);
    this.about = about && new Set(about.map((object) => own(object) ?? object));
  }

  remember<Value>(key: string, compute: () => Value): Value {
    if (!this.#remembered.has(key)) this.#remembered.set(key, compute());
    return this.#remembered.get(key) as Value;
  }

  find(kind: Query, namespace: string | undefined, name: string): KubeObject | undefined {
    return this.objects.held({ ...kind, namespace, name })[0];
  }

  verdict(object: KubeObject): Verdict {
    const verdict = this.#verdicts.get(object) ?? judge(object, this.objects);
    this.#verdicts.set(object, verdict);
    return verdict;
  }

  isReady(object: KubeObject): boolean {
    return this.verdict(object).verdict === "ready";
  }

  isAsked(object: KubeObject): boolean {
    return this.about?.has(object) ?? false;
  }

  all(...kinds: Query[]): KubeObject[] {
    const asked = [...(this.about ?? [])];
    return kinds.flatMap((kind) => [
      ...new Set([...this.objects.held(kind), ...asked.filter((one) => isKind(one, kind))]),
    ]);
  }

  unready(...kinds: Query[]): KubeObject[] {
    return this.all(...kinds).filter((object) => !this.isReady(object) && !isUnreadable(this.verdict(object)));
  }

  /** Milliseconds since a time in an object; NaN without a clock. */
  ageOf(time: string | undefined): number {
    return (this.objects.now ?? Number.NaN) - Date.parse(time ?? "");
  }

  /** Newest first, without those of an earlier object of the same name. */
  events({ kind, metadata }: KubeObject, reason?: string): ClusterEvent[] {
    const index = this.remember("events", () => eventsByObject(this.objects));
    return (index.get(`${kind} ${metadata.namespace ?? ""}/${metadata.name}`) ?? []).filter(
      (event) => (!reason || event.reason === reason) && event.isAbout(metadata),
    );
  }

  /** The logs of a container, the previous run first. */
  logs({ metadata }: KubeObject, container: string): string[] {
    const index = this.remember("logs", () => {
      const logs = new Map<string, ContainerLog[]>();
      for (const log of this.evidence.logs ?? []) {
        const key = `${log.namespace}/${log.pod}/${log.container}`;
        const others = logs.get(key) ?? [];
        logs.set(key, log.previous ? [log, ...others] : [...others, log]);
      }
      return logs;
    });
    const logs = index.get(`${metadata.namespace}/${metadata.name}/${container}`) ?? [];
    return logs.map(({ text }) => text.trim()).filter((text) => text && !NO_LOG.test(text));
  }
}

export function lastLines(text: string | undefined): string[] {
  return (text ?? "")
    .split("\n")
    .filter((line) => line.trim())
    .slice(-LOG_LINES);
}
