import type { z } from "zod";
import { StepFailed } from "../errors.ts";
import { type Filling, fill, type Template } from "../workflow/expression/template.ts";
import { Lazy, type Names, NotKnown, NotYet } from "../workflow/expression/values.ts";
import { explain } from "../workflow/issues.ts";
import type { Variable } from "../workflow/types.ts";
import { type Frame, Pin } from "./frame.ts";

export function fillingOf({ names, sitting }: Frame, forAction = false): Filling {
  return { names, around: sitting.around, since: performance.now(), secret: false, forAction };
}

/** Evaluates, fetching what the expressions turn out to need. Not async itself, since most need nothing. */
export function settled<T>(work: () => T): T | Promise<T> {
  try {
    return work();
  } catch (error) {
    if (error instanceof NotYet) return error.ready.then(() => settled(work));
    throw error;
  }
}

export function valueOf(frame: Frame, template: Template): unknown {
  if (template.kind === "constant") return template.value;
  const filling = fillingOf(frame);
  return settled(() => fill(template, filling));
}

/** Stands for the result of a secret step of an earlier sitting. */
export const WITHHELD = new NotKnown("unknown", "a secret step");

/**
 * For a value that is only passed on. In a plan, its not being known is passed on with it. In a resume, one that needs a
 * secret step to run again is left until something reads it.
 */
export async function passedOn(frame: Frame, template: Template): Promise<unknown> {
  if (template.kind === "constant") return template.value;
  const filling = { ...fillingOf(frame), around: frame.sitting.sparing };
  try {
    return await settled(() => fill(template, filling));
  } catch (error) {
    if (!(error instanceof NotKnown)) throw error;
    if (error !== WITHHELD) return error;
  }
  return new Lazy((evaluation) => {
    const own = { ...evaluation, names: frame.names };
    const value = fill(template, own);
    evaluation.secret ||= own.secret;
    return value;
  });
}

/** CEL reads a map's first value to learn its type, so that one should not be lazy. */
export const lazyLast = (entries: [string, unknown][]): Names =>
  Object.fromEntries(entries.toSorted(([, a], [, b]) => Number(a instanceof Lazy) - Number(b instanceof Lazy)));

export function parsed<T>(schema: z.ZodType<T>, value: unknown, name?: string): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const issues = explain(error, { schema, value, unfilled: false, siblings: [] });
  const text = issues.map(({ message, hint }) => (hint ? `${message} (${hint})` : message)).join("; ");
  throw new StepFailed(name ? text.replace(/"?the step"?/, name) : text, { reason: "expression" });
}

export async function option<T>(frame: Frame, name: string, template: Template, schema: z.ZodType<T>): Promise<T> {
  return parsed(schema, await valueOf(frame, template), name);
}

/** A choice that steers the run. Once a change rests on it, a resume follows the journal instead of choosing again. */
export async function decide<T>(frame: Frame, what: string, choose: () => T | Promise<T>): Promise<T> {
  const { sitting } = frame;
  if (sitting.plan) return choose();
  const key = `${frame.key}?${what}`;
  if (frame.pin !== Pin.none || sitting.history.touched.has(frame.key)) {
    const recorded = sitting.world.secrets.restore(sitting.history.decisions.get(key));
    if (recorded !== undefined) return recorded as T;
  }
  const value = await choose();
  sitting.emit({ type: "decided", key, value });
  return value;
}

const FIXED_NAMES = new Set(["params", "groups", "run", "vars", "host"]);

/** `vars`. One that names nothing that changes in a run is worked out once, or once a host. */
export function variables(declared: Map<string, Variable>): Names {
  const variable = ({ template, references }: Variable) => {
    if (template.kind === "constant") return template.value;
    const isFixed = references.every(({ name }) => FIXED_NAMES.has(name));
    const byHost = references.some(({ name }) => name === "host");
    const known = new Map<unknown, { value: unknown; secret: boolean }>();
    return new Lazy((evaluation) => {
      const scope = byHost ? evaluation.names.host : undefined;
      let result = known.get(scope);
      if (!result) {
        const own = { ...evaluation, secret: false };
        result = { value: fill(template, own), secret: own.secret };
        if (isFixed) known.set(scope, result);
      }
      evaluation.secret ||= result.secret;
      return result.value;
    });
  };
  return Object.fromEntries([...declared].map(([name, each]) => [name, variable(each)]));
}
