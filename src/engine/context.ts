import { dirname, resolve } from "node:path";
import type { ApplyContext, Note, ReadContext } from "../action.ts";
import { type Finding, InvalidInput, messageOf, StepFailed } from "../errors.ts";
import type { HostReader, HostWriter } from "../host/types.ts";
import type { Host } from "../inventory/types.ts";
import { evaluate, parseExpression } from "../workflow/expression/expression.ts";
import { type Filling, fill, parseText, parseValue } from "../workflow/expression/template.ts";
import { NotYet, withHostNames } from "../workflow/expression/values.ts";
import { approval } from "./approval.ts";
import type { Deadline } from "./deadline.ts";
import type { StepRef } from "./events.ts";
import type { Frame } from "./frame.ts";
import { settled } from "./values.ts";

/** One action under way. `filling` learns whether it has read a secret, or something that a plan cannot know. */
export interface Call {
  frame: Frame;
  ref: StepRef;
  filling: Filling;
  deadline: Deadline;
}

function placeOf({ at, host }: Frame): Host {
  const place = at ?? host;
  if (!place) throw new StepFailed("this step runs on a host, so it needs `hosts` or `at` over it");
  return place;
}

// All contexts share these getters: getters of their own would make each a slow object, and a large plan has many.
const CALL = Symbol("call");
type Bare = { [CALL]: Call; shellOn(host: Host): HostReader };
const SIGNAL = {
  enumerable: true,
  get(this: Bare) {
    return this[CALL].deadline.signal;
  },
};
const SHELL = {
  enumerable: true,
  get(this: Bare) {
    return this.shellOn(placeOf(this[CALL].frame));
  },
};
/** Spreading a context that has no host must not throw. */
const NO_SHELL = { ...SHELL, enumerable: false };

/** Own properties and closures only, so that an action may spread it or take it apart. */
function contextOf<Shell extends HostReader>(call: Call, shellOn: (host: Host) => Shell, writing: boolean) {
  const { frame, ref, filling, deadline } = call;
  const { sitting } = frame;
  const { world } = sitting;
  const pathOf = (path: string) => resolve(dirname(frame.file), path);
  let shown: { text: string; findings?: Finding[] } | undefined;
  const context = {
    [CALL]: call,
    deadline: deadline.at,
    planning: sitting.plan !== undefined,
    inventory: world.inventory,
    isInLimit: (host: Host) => world.limit?.has(host.name) ?? true,
    runId: world.runId,
    stateDir: world.stateDir,
    kube: writing ? world.cluster.writer : world.cluster.reader,
    shellOn,
    nodeOf: (host: Host) => world.nodeOf(host, deadline.signal),
    pathOf,
    readFile: (path: string) => world.loader.library.sources.read(pathOf(path)),
    render: async (text: string, file: string) => {
      try {
        const template = parseText(text, true);
        const parts =
          template.kind === "expression" ? { kind: "text" as const, parts: [template.expression] } : template;
        return (await settled(() => fill(parts, filling))) as string;
      } catch (error) {
        if (error instanceof SyntaxError) throw new InvalidInput({ message: messageOf(error), at: { file } });
        throw error;
      }
    },
    resolve: async (value: unknown) => {
      const template = parseValue(value);
      return settled(() => fill(template, filling));
    },
    expression: (source: string) => prepare(source, filling, sitting.history.finished.size > 0),
    secret: (value: string) => world.secrets.add(value),
    progress: (text: string, findings?: Finding[]) => {
      if (shown?.text === text && shown.findings === findings) return;
      shown = { text, findings };
      if (!frame.secret) sitting.emit({ type: "progress", ...ref, ...shown });
    },
    note: (note: Note) => {
      sitting.plan?.note(note, frame);
      sitting.emit({ type: "note", task: ref.task, host: ref.host, ...note });
    },
    approval: (question: string) => approval(frame, question, deadline.signal),
  };
  Object.defineProperty(context, "signal", SIGNAL);
  Object.defineProperty(context, "shell", frame.at || frame.host ? SHELL : NO_SHELL);
  return context as typeof context & { readonly signal: AbortSignal; readonly shell: Shell };
}

export function readContext(call: Call): ReadContext {
  return contextOf(call, (host) => call.frame.sitting.world.hosts.reader(host), false);
}

export function applyContext(call: Call, key: string): ApplyContext {
  const { sitting, mutexes } = call.frame;
  const exclusive = <T>(name: string, work: () => Promise<T>) => {
    if (mutexes.includes(name)) return work();
    return sitting.exclusive(name, () => {
      // It may have queued behind the very failure that stopped the run.
      if (sitting.stopped && !call.frame.undoing) throw sitting.stopped;
      call.deadline.signal.throwIfAborted();
      return work();
    });
  };
  const shellOn = (host: Host) => {
    const writer = sitting.world.hosts.writer(host);
    return call.frame.secret ? forgetful(writer) : writer;
  };
  const context = contextOf(call, shellOn, true);
  return Object.assign(context, { key, exclusive });
}

/** The host keeps nothing of a secret step's output once it has been read. */
const forgetful = (writer: HostWriter): HostWriter => ({
  ...writer,
  runOnce: (key, command) => writer.runOnce(key, { ...command, secret: true }),
  attach: (key, signal) => writer.attach(key, signal, { secret: true }),
});

/** The function is synchronous, so what the expression needs from hosts is fetched first. */
async function prepare(source: string, filling: Filling, resuming: boolean) {
  const expression = parseExpression(source);
  const call = (names?: Record<string, unknown>) => {
    const own = names ? { ...filling, names: { ...filling.names, ...names } } : filling;
    return withHostNames(evaluate(expression, own));
  };
  const needs = expression.references.filter(({ name, key }) => name !== "object" && key !== undefined);
  // A trial ends at a name such as `object`, and any value after that may hang on a secret step that must run again.
  const all = resuming && expression.references.some(({ name }) => !(name in filling.names));
  const trials = needs.filter(({ name, key }) => all || name === "vars" || key === "node" || key === "facts");
  const sources = trials.map(({ name, key }) => `${name}[${JSON.stringify(key)}]`);
  for (const trial of [...sources.map(parseExpression), expression]) {
    await settled(() => {
      try {
        evaluate(trial, filling);
      } catch (error) {
        if (error instanceof NotYet) throw error;
      }
    });
  }
  return call;
}
