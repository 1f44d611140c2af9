import { type KubeObject, objectName } from "../kube/object.ts";
import { some } from "../readiness/fields.ts";
import type { Verdict } from "../readiness/index.ts";
import { failed, pending, ready } from "../readiness/rule.ts";
import type { ObjectVerdict } from "./judge-object.ts";
import type { Gate } from "./types.ts";

/** One object that a gate is about, through all its versions. */
export interface Subject {
  object: KubeObject;
  verdict?: Verdict;
  gone?: boolean;
}

function nodeOf({ kind, metadata, spec }: KubeObject): string | undefined {
  return kind === "Node" ? metadata.name : (spec as { nodeName?: string } | undefined)?.nodeName;
}

function first(subjects: Iterable<Subject>, matches: (subject: Subject) => boolean = () => true): Subject | undefined {
  for (const subject of subjects) if (matches(subject)) return subject;
  return undefined;
}

const said = ({ object, verdict }: Subject) => `${objectName(object)}: ${verdict?.reason}`;

/** Turns the verdicts on objects into the gate's. One change costs the same however many objects there are. */
export class Tally {
  readonly #gate: Gate;
  /** With the node that each was on when it was judged. */
  readonly #ready = new Map<Subject, string | undefined>();
  readonly #unready = new Set<Subject>();
  readonly #failed = new Set<Subject>();
  readonly #readyOnNode = new Map<string, number>();
  readonly #bareNodes: Set<string>;

  constructor(gate: Gate) {
    this.#gate = gate;
    this.#bareNodes = new Set(gate.onNodes);
    for (const node of this.#bareNodes) this.#readyOnNode.set(node, 0);
  }

  /** What holds the gate up, the failed first. */
  get obstacles(): KubeObject[] {
    return [...new Set([...this.#failed, ...this.#unready])].map(({ object }) => object);
  }

  record(subject: Subject, verdict: ObjectVerdict): void {
    // One that stays unready keeps its place, so the live line does not jump between objects.
    if (verdict.verdict === "ready" || !this.#unready.has(subject)) this.remove(subject);
    subject.verdict = verdict;
    if (verdict.verdict === "ready") {
      this.#ready.set(subject, nodeOf(subject.object));
      this.#countOn(nodeOf(subject.object), 1);
    } else this.#unready.add(subject);
    if (verdict.verdict === "failed" && (verdict.fatal || this.#needsAll())) this.#failed.add(subject);
    else this.#failed.delete(subject);
  }

  remove(subject: Subject): void {
    this.#countOn(this.#ready.get(subject), -1);
    for (const group of [this.#ready, this.#unready, this.#failed]) group.delete(subject);
  }

  /** `missing`: the objects that were asked for by name and are not there. */
  verdict(missing: string[]): Verdict {
    const { count, atLeast = 0, absent } = this.#gate;
    const matched = this.#ready.size + this.#unready.size;
    const failure = first(this.#failed);
    if (failure) return failed(said(failure));
    const obstacle =
      first(this.#unready, ({ object }) => this.#bareNodes.size === 0 || this.#bareNodes.has(nodeOf(object) ?? "")) ??
      first(this.#unready);
    const detail = obstacle ? `; ${said(obstacle)}` : "";
    if (absent) return matched === 0 ? ready("none is left") : pending(`${matched} left${detail}`);
    if (missing.length > 0) return pending(`${matched} matched; ${some(missing)} not found`);
    if (matched === 0) return pending(`0 matched${count || atLeast ? `, ${count ?? atLeast} wanted` : ""}`);
    if (count !== undefined && matched !== count) return pending(`${matched} matched, ${count} wanted${detail}`);
    if (this.#bareNodes.size > 0) return pending(`none is ready on ${some([...this.#bareNodes])}${detail}`);
    if (this.#ready.size < atLeast) return pending(`${this.#ready.size} ready, at least ${atLeast} wanted${detail}`);
    const score = `${this.#ready.size} of ${matched} ready`;
    if (!obstacle || !this.#needsAll()) return ready(score);
    const verdict = obstacle.verdict?.verdict === "unknown" ? "unknown" : "pending";
    return { verdict, reason: matched === 1 ? said(obstacle) : score + detail };
  }

  #needsAll(): boolean {
    const { count, atLeast, onNodes } = this.#gate;
    return count !== undefined || (atLeast === undefined && onNodes === undefined);
  }

  #countOn(node: string | undefined, step: number): void {
    const before = this.#readyOnNode.get(node ?? "");
    if (node === undefined || before === undefined) return;
    this.#readyOnNode.set(node, before + step);
    if (before + step === 0) this.#bareNodes.add(node);
    else this.#bareNodes.delete(node);
  }
}
