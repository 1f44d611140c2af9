import { History } from "../journal/history.ts";
import type { Surroundings } from "../workflow/expression/values.ts";
import { Stopped } from "./control.ts";
import type { EventBody, Failure, RunEvent } from "./events.ts";
import { HostViews } from "./host-views.ts";
import { Ledger } from "./ledger.ts";
import type { PlanBuilder } from "./plan-builder.ts";
import type { Recorder, RunServices, World } from "./world.ts";

/** Keys of an event whose values are our own names. A password that happens to equal one must not garble it. */
const NAMES = new Set(
  "type key id run task host hosts at block abandons status when afterwards sitting tasks action kind reason identity file".split(
    " ",
  ),
);

/** One pass over a workflow: a plan, a run, or a resume. */
export class Sitting {
  readonly world: World;
  /** Exactly one of these two is there. */
  readonly plan?: PlanBuilder;
  readonly services?: RunServices;
  readonly history: History;
  readonly hostViews: HostViews;
  readonly around: Surroundings;
  /** The same, for an evaluation that is not worth running a secret step again for. */
  readonly sparing: Surroundings;
  readonly ledger = new Ledger();
  /** Ends everything under way. */
  readonly interrupted: AbortSignal;
  /** Hosts that failed and were tolerated, or that the user skips. */
  readonly gone: Set<string>;
  readonly tolerated: Failure[] = [];
  readonly approvals: string[] = [];
  /** Called when the run stops; true for an interruption. */
  readonly stopListeners = new Set<(interrupted: boolean) => void>();
  stopped?: Stopped;
  changes = 0;
  private readonly mutexes = new Map<string, Promise<unknown>>();

  constructor(world: World, mode: { plan: PlanBuilder } | { services: RunServices }, interrupted: AbortSignal) {
    this.world = world;
    if ("plan" in mode) this.plan = mode.plan;
    else this.services = mode.services;
    this.history = this.services?.history ?? new History();
    this.gone = new Set(this.services?.skip);
    this.interrupted = interrupted;
    this.hostViews = new HostViews(world, interrupted, this.plan);
    this.around = {
      hostView: (name) => this.hostViews.byName(name),
      isSecret: (text) => world.secrets.has(text),
      addSecret: (text) => world.secrets.add(text),
    };
    this.sparing = { ...this.around };
    if (interrupted.aborted) this.stop();
    interrupted.addEventListener("abort", () => this.stop(), { once: true });
  }

  /** Nothing new starts from now on. */
  stop(): void {
    const { aborted } = this.interrupted;
    if (this.stopped && !aborted) return;
    this.stopped = new Stopped(aborted ? "interrupted" : "the run is stopping after a failure");
    for (const listener of this.stopListeners) listener(aborted);
  }

  /** `also` is another run's journal that the event belongs in. */
  emit(body: EventBody, also?: Recorder): void {
    if (!this.services) return;
    const event = { ...this.withoutSecrets(body), time: Date.now() } as RunEvent;
    if (event.type !== "progress") this.services.journal.append(event);
    also?.append(event);
    this.services.onEvent(event);
  }

  private withoutSecrets(body: EventBody): EventBody {
    const hide = <T>(value: T) => this.world.secrets.hideIn(value, NAMES);
    if (body.type === "undo-owed") return { ...body, undo: hide(body.undo) };
    if (body.type !== "run-finished") return hide(body);
    return { ...hide(body), failures: hide(body.failures), leftovers: hide(body.leftovers) };
  }

  /** First come, first served. */
  exclusive<T>(name: string, work: () => Promise<T>): Promise<T> {
    const turn = (this.mutexes.get(name) ?? Promise.resolve()).then(work);
    this.mutexes.set(
      name,
      turn.catch(() => {}),
    );
    return turn;
  }
}
