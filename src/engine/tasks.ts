import { dirname } from "node:path";
import { InvalidInput } from "../errors.ts";
import { Lazy, type Names, NotKnown } from "../workflow/expression/values.ts";
import { coerceParam, fromInventory, missingParam } from "../workflow/params.ts";
import type { Param, Step, Task, Workflow } from "../workflow/types.ts";
import { Failed, Parked, worstOf } from "./control.ts";
import type { EventBody } from "./events.ts";
import { anyChanged, type Frame, type Outcome, outcomeOf, pinFrom, within } from "./frame.ts";
import { withUndos } from "./undos.ts";
import { lazyLast, passedOn, valueOf, variables } from "./values.ts";

export type Walk = (frame: Frame, step: Step) => Promise<Outcome>;

/** Runs each task as soon as those it needs are done. `outermost` tasks are the ones that events name. */
export async function runWorkflow(outer: Frame, workflow: Workflow, params: Names, walk: Walk, outermost = false) {
  const { sitting } = outer;
  const { groups, live, run, host } = outer.names;
  const tasks: Record<string, Outcome> = {};
  const names = { params, vars: variables(workflow.vars), groups, live, run, host, tasks, steps: {} };
  const frame: Frame = { ...outer, file: workflow.file, names, own: {} };
  const pins = pinsOf(frame, workflow.tasks);
  const before = outer.upstream.pending;
  const errors: unknown[] = [];
  /** Undefined for a task that did not finish. */
  const ends = new Map<string, Promise<Frame | undefined>>();
  const say = (event: EventBody) => (outermost ? sitting.emit(event) : undefined);

  async function runTask({ name, needs, step }: Task, position: number): Promise<Frame | undefined> {
    const needed = await Promise.all(needs.map(async (other) => ends.get(other)));
    if (needed.includes(undefined) || errors.some((error) => !(error instanceof Parked))) return undefined;
    if (sitting.stopped) return void errors.push(sitting.stopped);
    const own: Frame = {
      ...within(frame, name, position),
      task: outermost ? name : frame.task,
      names: { ...names, steps: {} },
      own: {},
      pin: pins.get(name) ?? frame.pin,
      upstream: { pending: before ?? needed.find((other) => other?.upstream.pending)?.upstream.pending },
    };
    say({ type: "task-started", task: name });
    try {
      // A task's own undos need a block to wait for, and its key must differ from that of a block in it.
      const outcome = await withUndos(own, (scope) => walk(within(scope, "do"), step));
      tasks[name] = { steps: own.own, ...outcome };
      outer.upstream.pending ??= own.upstream.pending;
      const status = outcome.skipped === true ? "skipped" : "done";
      say({ type: "task-finished", task: name, status, changed: outcome.changed === true });
      return own;
    } catch (error) {
      errors.push(error);
      say({
        type: "task-finished",
        task: name,
        status: error instanceof Failed ? "failed" : "stopped",
        changed: false,
      });
      return undefined;
    }
  }

  for (const [position, task] of workflow.tasks.entries()) ends.set(task.name, runTask(task, position));
  const [first] = await Promise.all(ends.values());
  if (errors.length > 0) throw worstOf(errors);
  const outputs: [string, unknown][] = [];
  const atEnd = workflow.writtenAsSteps && first ? first : frame;
  const wanted = outermost && sitting.plan ? [] : workflow.outputs;
  for (const [name, template] of wanted) outputs.push([name, await (outermost ? valueOf : passedOn)(atEnd, template)]);
  return outcomeOf(anyChanged(Object.values(tasks)), { outputs: lazyLast(outputs) });
}

/** A task is pinned by the changes of every task that needs it. */
function pinsOf(frame: Frame, tasks: Task[]): Map<string, number> {
  const pins = new Map<string, number>();
  for (const { name, needs } of frame.sitting.history.touched.size > 0 ? tasks.toReversed() : []) {
    const pin = Math.max(pins.get(name) ?? frame.pin, pinFrom(frame, within(frame, name).key));
    for (const needed of needs) pins.set(needed, Math.max(pins.get(needed) ?? frame.pin, pin));
  }
  return pins;
}

/** From `with`, then the caller's parameter of that name, then the inventory, then the default. */
export function paramsOfUsed(frame: Frame, workflow: Workflow, given: Names): Names {
  const { inventory, secrets } = frame.sitting.world;
  const callers = frame.names.params as Names;
  const bind = (name: string, param: Param, passed = callers[name]): unknown => {
    if (passed instanceof NotKnown) return passed;
    if (passed instanceof Lazy) return new Lazy((evaluation) => bind(name, param, passed.get(evaluation) ?? undefined));
    const checked =
      passed === undefined ? undefined : coerceParam(name, param, { value: passed, folder: dirname(frame.file) });
    const value = checked ?? fromInventory(inventory, name, param) ?? param.default;
    if (value === undefined) throw new InvalidInput(missingParam(name, param));
    if (param.secret) secrets.addAll(value, `params.${name}`);
    return value;
  };
  return lazyLast([...workflow.params].map(([name, param]) => [name, bind(name, param, given[name] ?? undefined)]));
}
