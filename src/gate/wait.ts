import { abortable, delay, scoped } from "../async.ts";
import { formatDuration } from "../duration.ts";
import { StepFailed } from "../errors.ts";
import { canHeal, hasStatus } from "../kube/errors.ts";
import type { KubeObject } from "../kube/object.ts";
import { isTimeout } from "../poll.ts";
import { some } from "../readiness/fields.ts";
import { Explainer } from "./explain.ts";
import type { Follow } from "./neighbours.ts";
import { Observation } from "./observation.ts";
import type { Assessment, Gate, GateContext, Target, WaitOptions } from "./types.ts";

/** How often everything is judged again for the time that has passed. */
const TICK = 1000;

function describeTarget({ kind, namespace, name, names, selector, fieldSelector }: Target): string {
  const named = names ?? (name === undefined ? [] : [name]);
  const filter = [selector, fieldSelector].filter(Boolean).join(",");
  if (named.length === 1) return `${kind} ${namespace ? `${namespace}/` : ""}${named[0]}`;
  return [kind, named.length > 0 && some(named), filter && `with ${filter}`, namespace && `in ${namespace}`]
    .filter(Boolean)
    .join(" ");
}

/** Completes "wait for …". */
export function describeGate({ targets, absent }: Pick<Gate, "targets" | "absent">): string {
  return `${some(targets.map(describeTarget))}${absent ? " to be gone" : ""}`;
}

/** A role may yet be granted and a kind served, but a bad selector or a missing kubeconfig stays as it is. */
const isWorthWaiting = (error: unknown): boolean => canHeal(error) || hasStatus(error, 403, 404);

/** Judges the cluster as it is now, with no watch, no retry and no `stableFor`. */
export function judgeOnce(gate: Gate, context: GateContext): Promise<Assessment & { objects: KubeObject[] }> {
  return scoped(context.signal, async (signal) => {
    const reads: Promise<void>[] = [];
    const follow: Follow = (selection, { listed, lost }) =>
      void reads.push(context.kube.list(selection, signal).then(listed).catch(lost));
    const observation = new Observation(gate, context, follow, () => {});
    // The first reads lead to more, for what the objects are checked against.
    for (const read of reads) await read;
    signal.throwIfAborted();
    const assessment = observation.assess() ?? { verdict: "unknown", reason: "nothing was read" };
    return { ...assessment, objects: observation.objects };
  });
}

/** One gate's wait. */
class Vigil {
  readonly observation: Observation;
  reason = "no list has come from the API server yet";
  readonly #gate: Gate;
  readonly #context: GateContext;
  #wake = () => {};
  #readySince?: number;
  #ending?: { error: unknown };

  constructor(gate: Gate, context: GateContext) {
    this.#gate = gate;
    this.#context = context;
    const follow: Follow = (selection, watcher) => context.kube.watch(selection, watcher, context.signal);
    this.observation = new Observation(gate, context, follow, (isSubject) => {
      // Events come in bursts, and a lapse or a failure within one must not go unseen.
      if (isSubject && (gate.stableFor || gate.failIf)) this.#assess();
      this.#wake();
    });
  }

  async passed(say: (reason: string) => void): Promise<KubeObject[]> {
    const { stableFor = 0, targets } = this.#gate;
    void this.#tick();
    for (;;) {
      const news = new Promise<void>((resolve) => (this.#wake = () => void setImmediate(resolve)));
      this.#assess();
      if (this.#ending) throw this.#ending.error;
      const remaining = (this.#readySince ?? Infinity) + stableFor - performance.now();
      if (remaining <= 0) {
        if (stableFor === 0 && targets.length === 1) return this.observation.objects;
        const objects = await this.#confirm();
        if (objects) return objects;
      }
      say(this.reason);
      const timer = Number.isFinite(remaining)
        ? setTimeout(this.#wake, Math.min(Math.max(remaining, 1), TICK))
        : undefined;
      await abortable(news, this.#context.signal).finally(() => clearTimeout(timer));
    }
  }

  /** A watch may lag behind another, or have just gone silent. A fresh read has neither fault. */
  async #confirm(): Promise<KubeObject[] | undefined> {
    const since = this.#readySince;
    const fresh = await judgeOnce(this.#gate, { kube: this.#context.kube, signal: this.#context.signal });
    this.#assess();
    if (fresh.verdict === "ready") return this.#readySince === since ? fresh.objects : undefined;
    this.reason = fresh.reason;
    this.#readySince = undefined;
    await delay(100, this.#context.signal);
    return undefined;
  }

  #assess(): void {
    if (this.#ending) return;
    try {
      const assessment = this.observation.assess();
      this.#readySince = assessment?.verdict === "ready" ? (this.#readySince ?? performance.now()) : undefined;
      if (!assessment) return;
      const { verdict, reason, error } = assessment;
      const { stableFor } = this.#gate;
      this.reason = verdict === "ready" && stableFor ? `${reason}, not yet for ${formatDuration(stableFor)}` : reason;
      if (verdict === "failed") throw new StepFailed(reason, { reason: "gate" });
      if (error !== undefined && !isWorthWaiting(error)) throw error;
    } catch (error) {
      this.#readySince = undefined;
      this.#ending = { error };
    }
  }

  async #tick(): Promise<void> {
    const { signal } = this.#context;
    for (let cost = 0; !signal.aborted; ) {
      await delay(Math.max(TICK, cost * 10), signal);
      if (signal.aborted) return;
      const started = performance.now();
      this.observation.doubtAll();
      this.#assess();
      cost = performance.now() - started;
      this.#wake();
    }
  }
}

/**
 * Waits until the gate passes, and gives the objects as they were then. A terminal state throws a StepFailed "gate",
 * and the signal's deadline one with "timeout"; both carry the reason and the root causes.
 */
export async function waitFor(gate: Gate, context: GateContext, options: WaitOptions = {}): Promise<KubeObject[]> {
  let vigil: Vigil | undefined;
  const explainer = new Explainer(context, options, () => vigil?.observation.obstacles ?? []);
  try {
    return await scoped(context.signal, (signal) => {
      vigil = new Vigil(gate, { kube: context.kube, signal, note: (note) => context.note?.(note) });
      void explainer.watchForStalls(signal);
      return vigil.passed((reason) => explainer.say(reason));
    });
  } catch (error) {
    if (error instanceof StepFailed && error.detail.reason === "gate") {
      throw new StepFailed(error.message, { reason: "gate", findings: await explainer.conclude() });
    }
    if (!context.signal.aborted || !isTimeout(error)) throw error;
    const message = `timed out waiting for ${describeGate(gate)}${vigil ? `: ${vigil.reason}` : ""}`;
    throw new StepFailed(message, { reason: "timeout", findings: await explainer.conclude() });
  }
}
