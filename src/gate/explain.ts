import { delay, within } from "../async.ts";
import type { Finding } from "../errors.ts";
import type { KubeObject } from "../kube/object.ts";
import type { GateContext, WaitOptions } from "./types.ts";

/** A gate whose reason has not changed for this long is stalled. */
const STALL = 8000;
/** One whose reason keeps changing, as in a crash loop, is looked into after this long. */
const CHURN = 30_000;
/** How long the last diagnosis may hold up a failure. */
const LAST_LOOK = 15_000;

/** Keeps a gate's live line, and adds the root causes when it stalls or fails. */
export class Explainer {
  readonly #context: GateContext;
  readonly #options: WaitOptions;
  readonly #about: () => KubeObject[];
  #reason = "";
  #changedAt = performance.now();
  #findings?: Finding[];

  constructor(context: GateContext, options: WaitOptions, about: () => KubeObject[]) {
    this.#context = context;
    this.#options = options;
    this.#about = about;
  }

  say(reason: string): void {
    if (reason === this.#reason) return;
    this.#reason = reason;
    this.#changedAt = performance.now();
    this.#context.progress?.(reason, this.#findings);
  }

  async watchForStalls(signal: AbortSignal): Promise<void> {
    if (!this.#context.progress || this.#options.diagnose === false) return;
    let lookedAt = performance.now();
    // Reading a large cluster is costly, so it gets a small share of the time.
    for (let rest = STALL; !signal.aborted; ) {
      await delay(rest, signal);
      const started = performance.now();
      rest = 1000;
      if (signal.aborted || (started - this.#changedAt < STALL && started - lookedAt < CHURN)) continue;
      await this.#look(signal);
      if (!signal.aborted) this.#context.progress(this.#reason, this.#findings);
      lookedAt = performance.now();
      rest = Math.max(2 * STALL, 20 * (lookedAt - started));
    }
  }

  async conclude(): Promise<Finding[] | undefined> {
    if (this.#options.diagnose !== false) await within(LAST_LOOK, (signal) => this.#look(signal));
    return this.#findings;
  }

  async #look(signal: AbortSignal): Promise<void> {
    try {
      const [{ diagnose }, { gatherEvidence }] = await Promise.all([
        import("../diagnosis/index.ts"),
        import("./evidence.ts"),
      ]);
      const about = this.#about();
      const evidence = await gatherEvidence({ ...this.#options, kube: this.#context.kube, about, signal });
      this.#findings = diagnose(evidence, { about });
    } catch {
      // The gate's own reason stands, and a diagnosis that breaks must not replace it.
    }
  }
}
