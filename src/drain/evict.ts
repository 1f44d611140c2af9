import type { ReadContext } from "../action.ts";
import { delay, mapFew, scoped } from "../async.ts";
import { messageOf, StepFailed } from "../errors.ts";
import { canHeal, refusal, statusMessage } from "../kube/errors.ts";
import { type KubeObject, objectName } from "../kube/object.ts";
import { isTimeout } from "../poll.ts";
import { some, statusOf } from "../readiness/fields.ts";
import { BUDGETS } from "../readiness/kinds.ts";
import { isFinished } from "../readiness/pods.ts";
import type { BudgetStatus } from "../readiness/rules/budget.ts";
import { type Budgets, deadNodeHint, isDead, podsOn } from "./obstacles.ts";

/** Refused evictions are asked for again this often, and at once when a budget frees. */
const RETRY_INTERVAL = 2000;

interface Leaver {
  pod: KubeObject;
  evicted: boolean;
  /** Its budget looks hopeless. An operator may still answer the attempt, so it is made, before any other pod's. */
  first: boolean;
  refused?: string;
}

/** Evicts a fixed set of pods, so that one which tolerates the cordon and comes back cannot hold it for ever. */
export class Eviction {
  readonly #context: ReadContext;
  readonly #node: string;
  readonly #budgets: Budgets;
  readonly #left = new Map<string | undefined, Leaver>();
  #dead = false;
  #nap = new AbortController();

  constructor(context: ReadContext, node: string, pods: KubeObject[], budgets: Budgets) {
    this.#context = context;
    this.#node = node;
    this.#budgets = budgets;
    for (const pod of pods) {
      const evicted = pod.metadata.deletionTimestamp !== undefined;
      this.#left.set(pod.metadata.uid, { pod, evicted, first: budgets.deadEnd(pod) !== undefined });
    }
  }

  async finish(skipDead: boolean): Promise<void> {
    const { signal } = this.#context;
    try {
      if (this.#left.size > 0) await scoped(signal, (watching) => this.#rounds(skipDead, watching));
    } catch (error) {
      if (!signal.aborted || !isTimeout(signal.reason)) throw error;
      throw new StepFailed(`timed out draining ${this.#node}: ${this.#holdUp()}`, { reason: "timeout" });
    }
  }

  async #rounds(skipDead: boolean, signal: AbortSignal): Promise<void> {
    this.#watch(signal);
    while (this.#left.size > 0) {
      signal.throwIfAborted();
      this.#nap = new AbortController();
      await this.#evict(({ first }) => first);
      if (!this.#staying().some(({ first }) => first)) await this.#evict(() => true);
      this.#dead = await isDead(this.#context, this.#node);
      if (this.#dead && skipDead && this.#staying().length === 0) {
        const names = some([...this.#left.values()].map(({ pod }) => objectName(pod)));
        if (names)
          this.#context.note({ kind: "left", text: `${this.#node} is down, so ${names} may still be running` });
        return;
      }
      if (this.#left.size > 0) this.#context.progress(this.#holdUp());
      await delay(RETRY_INTERVAL, AbortSignal.any([signal, this.#nap.signal]));
    }
  }

  #watch(signal: AbortSignal): void {
    const { kube } = this.#context;
    const lost = () => {};
    const gone = (uid: string | undefined) => {
      this.#left.delete(uid);
      if (this.#left.size === 0) this.#nap.abort();
    };
    const listed = (pods: KubeObject[]) => {
      const there = new Set(pods.filter((pod) => !isFinished(pod)).map(({ metadata }) => metadata.uid));
      for (const uid of this.#left.keys()) if (!there.has(uid)) gone(uid);
    };
    const changed = (pod: KubeObject, deleted: boolean) => {
      if (deleted) gone(pod.metadata.uid);
    };
    kube.watch(podsOn(this.#node), { listed, changed, lost }, signal);
    const freed = (budget: KubeObject, deleted = false) => {
      const isFree = deleted || statusOf<BudgetStatus>(budget).disruptionsAllowed;
      const { namespace } = budget.metadata;
      if (isFree && this.#staying().some(({ pod }) => pod.metadata.namespace === namespace)) this.#nap.abort();
    };
    kube.watch(BUDGETS, { listed: (budgets) => budgets.forEach((each) => freed(each)), changed: freed, lost }, signal);
  }

  #staying(): Leaver[] {
    return [...this.#left.values()].filter(({ evicted }) => !evicted);
  }

  async #evict(chosen: (leaver: Leaver) => boolean): Promise<void> {
    await mapFew(this.#staying().filter(chosen), async (leaver) => {
      try {
        await this.#ask(leaver);
      } catch (error) {
        if (!canHeal(error)) throw error;
        leaver.refused = messageOf(error);
      }
    });
  }

  async #ask(leaver: Leaver): Promise<void> {
    const { kube, signal } = this.#context;
    const { name, namespace, uid } = leaver.pod.metadata;
    const response = await kube.request({
      method: "POST",
      path: `/api/v1/namespaces/${namespace}/pods/${name}/eviction`,
      body: {
        apiVersion: "policy/v1",
        kind: "Eviction",
        metadata: { name, namespace },
        deleteOptions: { preconditions: { uid } },
      },
      signal,
    });
    const { status } = response;
    const [budget] = this.#budgets.over(leaver.pod);
    const who = objectName(leaver.pod);
    if (status < 300) leaver.evicted = true;
    else if (status === 404) this.#left.delete(uid);
    else if (status === 429 && budget) {
      leaver.refused = this.#budgets.deadEnd(leaver.pod) ?? `${objectName(budget)} does not allow evicting ${who} now`;
    } else if (status === 409 || /is being terminated/.test(statusMessage(response))) {
      // A pod of the same name has replaced it, or its namespace is taking it: the watch will tell.
      leaver.refused = `${who} is not gone yet: ${statusMessage(response)}`;
    } else throw refusal(response, `evict ${who}`);
  }

  #holdUp(): string {
    const refused = this.#staying().flatMap((leaver) => leaver.refused ?? []);
    const ending = [...this.#left.values()].filter(({ evicted }) => evicted).map(({ pod }) => objectName(pod));
    const reasons = [
      refused.length > 0 && some(refused, 5),
      ending.length > 0 && `still terminating: ${some(ending, 5)}`,
      ending.length > 0 && this.#dead && deadNodeHint(this.#node),
    ];
    return reasons.filter(Boolean).join("; ") || "the API server has not answered";
  }
}
