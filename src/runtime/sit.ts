import { hostname, userInfo } from "node:os";
import type { RunEnd } from "../engine/engine.ts";
import type { EventBody, RunEvent } from "../engine/events.ts";
import { Sitting } from "../engine/sitting.ts";
import type { RunServices } from "../engine/world.ts";
import { Refused } from "../errors.ts";
import { History } from "../journal/history.ts";
import { type OpenRun, RunStore } from "../journal/store.ts";
import { createLock } from "../lock/lock.ts";
import type { LockOptions } from "../lock/types.ts";
import { portablePath } from "../workflow/sources.ts";
import { type Connections, type ConnectOptions, connect, hasCluster, identify, worldOf } from "./connections.ts";
import { EarlierRuns } from "./earlier-runs.ts";
import type { Job } from "./job.ts";
import { outwaitKilledCommands } from "./killed-commands.ts";
import { tasksOf } from "./plan.ts";

export interface RunOptions extends Pick<ConnectOptions, "askPassword"> {
  /** Called after the event is in the journal. Only a note on a wait for a killed run can precede `run-started`. */
  onEvent?(this: void, event: RunEvent): void;
  /** Aborting stops the run and runs its undos. */
  signal?: AbortSignal;
  /** Asks a person for an `approve` step. Without it the run parks there. */
  ask?(this: void, question: string, signal: AbortSignal): Promise<boolean>;
  /** Go on although no majority of the control-plane hosts can be locked. */
  forceLock?: boolean;
}

export interface SittingPlan extends Partial<Pick<RunServices, "skip" | "unknownOutcome">> {
  id: string;
  kind: "run" | "resume" | "undo";
  /** An earlier run's, already open. */
  opened?: { run: OpenRun; history: History };
  approve?: boolean;
  /** Under the lock, before anything is recorded. */
  check?(connections: Connections): Promise<void>;
  work(sitting: Sitting): Promise<RunEnd>;
}

function whoAmI(): string {
  try {
    return process.env.SUDO_USER ?? userInfo().username;
  } catch {
    // A container may run under a user id that has no name.
    return `uid ${process.getuid?.()}`;
  }
}

/** A user's file that holds a secret is not copied into the state folder; a resume reads it again where it was. */
function snapshotOf({ loader, secrets }: Job): Record<string, string> {
  const holdsSecret = (text: string) =>
    (/kind"?: *"?Secret\b/.test(text) && /\b(stringData|data)"?:/.test(text)) || secrets.hide(text) !== text;
  const kept = [...loader.library.sources.texts].filter(
    ([path, text]) => portablePath(path) !== path || !holdsSecret(text),
  );
  return Object.fromEntries(kept.map(([path, text]) => [portablePath(path), text]));
}

/** All that stands around a run, a resume or an undo: connections, the cluster's identity, the lock and the journal. */
export async function sit(job: Job, plan: SittingPlan, options: RunOptions): Promise<RunEnd> {
  const { id, kind } = plan;
  const { signal = new AbortController().signal, onEvent = () => {}, ask } = options;
  const store = new RunStore(job.stateDir);
  const history = plan.opened?.history ?? new History();
  const earlier = new EarlierRuns(store);
  const user = whoAmI();
  let journal = plan.opened?.run;
  let sitting: Sitting | undefined;
  let end: RunEnd | undefined;

  const early: EventBody[] = [];
  const say: ConnectOptions["say"] = (text, host) => {
    const note: EventBody = { type: "note", kind: "info", text, host: host?.name };
    if (sitting) sitting.emit(note);
    else early.push(note);
  };
  const sayOfLock: LockOptions["say"] = (text, how) => {
    if (how?.urgent && !sitting) onEvent({ type: "note", kind: "info", text, time: Date.now() });
    else say(text);
  };
  const connections = connect(job, { askPassword: options.askPassword, say }, id);
  const lock = createLock({
    holder: { run: id, workflow: job.workflow.name, user, machine: hostname() },
    controlPlanes: connections.controlPlanes.map((host) => connections.hosts.writer(host)),
    otherHosts: [...job.inventory.hosts.values()]
      .filter((host) => host.name !== "localhost" && !connections.controlPlanes.includes(host))
      .map((host) => connections.hosts.reader(host)),
    kube: hasCluster(job, connections) ? connections.cluster.writer : undefined,
    force: options.forceLock ?? false,
    say: sayOfLock,
  });

  let identity: string | undefined;
  /** An install has no CA at first, and a cluster that is down shows none, so this is asked until it is known. */
  async function learnIdentity(): Promise<string | undefined> {
    identity ??= await identify(job, connections, signal);
    if (identity && history.identity && identity !== history.identity) {
      throw new Refused(`run ${id} is of the cluster whose CA is ${history.identity}, and this one's is ${identity}`);
    }
    if (identity && !history.identity && sitting && !end) {
      history.identity = identity;
      sitting.emit({ type: "cluster-identified", identity });
    }
    return identity;
  }

  try {
    const [learnt, locked] = await Promise.allSettled([learnIdentity(), job.workflow.changes && lock.acquire(signal)]);
    for (const result of [learnt, locked]) if (result.status === "rejected") throw result.reason;
    const here = { identity, inventory: job.invocation.inventory };
    const owing = kind === "undo" ? [history] : earlier.peek(here).map((run) => run.history);
    await outwaitKilledCommands(owing, job, connections, sayOfLock, signal);
    await plan.check?.(connections);
    journal ??= store.open(id, snapshotOf(job));
    if (kind === "resume") store.saveSources(id, snapshotOf(job));
    const services: RunServices = {
      journal,
      history,
      onEvent(event) {
        if (event.type === "task-finished" && event.changed && !identity) learnIdentity().catch(() => {});
        onEvent(event);
      },
      async beforeChange(changeSignal, lockOptions) {
        if (history.identity && identity !== history.identity) await learnIdentity();
        await lock.ensure(changeSignal, lockOptions);
      },
      earlierRuns: () =>
        earlier.open(async () => ({
          identity: await learnIdentity().catch(() => undefined),
          inventory: job.invocation.inventory,
        })),
      ask: ask && (async (question, askSignal) => (await ask(job.secrets.hide(question), askSignal)) && user),
      approver: plan.approve ? user : undefined,
      skip: plan.skip ?? [],
      unknownOutcome: plan.unknownOutcome,
    };
    sitting = new Sitting(worldOf(job, connections, id), { services }, signal);
    const { workflow, invocation } = job;
    sitting.emit({
      type: "run-started",
      run: id,
      workflow: workflow.name,
      sitting: kind,
      tasks: tasksOf(workflow),
      user,
      machine: hostname(),
      invocation,
    });
    if (identity) await learnIdentity();
    for (const note of early) sitting.emit(note);
    end = await plan.work(sitting);
    sitting.emit(end);
    return { ...end, ...job.secrets.hideIn({ failures: end.failures, outputs: end.outputs }) };
  } finally {
    await earlier.close();
    const owes = sitting ? sitting.ledger.all().some(({ from }) => !from) : history.debts.size > 0;
    await journal?.close(owes);
    await lock.release();
    await connections.close(kind !== "undo" && end?.status === "done");
  }
}
