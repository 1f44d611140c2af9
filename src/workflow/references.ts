import type { Position } from "../errors.ts";
import { suggest } from "../source/suggest.ts";
import type { Reference } from "./expression/expression.ts";
import type { KnownNames, StepIds } from "./known-names.ts";
import type { Reader } from "./reader.ts";
import type { Workflow } from "./types.ts";

/** What an expression may name where it stands. */
export interface Visible {
  host: boolean;
  /** `hosts` or `at` stands over it. */
  place: boolean;
  /** Loop values, and `object`. */
  locals: string[];
  /** Shared along a run of steps, and growing as they are read. */
  ids: StepIds;
  tasks: KnownNames;
  /** It is inside `defer`. */
  deferred: boolean;
}

export const GLOBAL_NAMES = ["params", "vars", "host", "groups", "live", "steps", "tasks", "run"];
const FIELDS: Record<string, KnownNames> = {
  host: new Set(["name", "address", "node", "groups", "vars", "facts"]),
  run: new Set(["id", "state_dir", "limited"]),
};

/** With those of the variables that they name. */
export function throughVariables(references: Reference[], { vars }: Workflow): Reference[] {
  return references.flatMap((reference) => [
    reference,
    ...((reference.name === "vars" && vars.get(reference.key ?? "")?.references) || []),
  ]);
}

export function checkReferences(reader: Reader, references: Reference[], visible: Visible, at: () => Position): void {
  const { workflow } = reader;
  for (const reference of throughVariables(references, workflow)) {
    if (reference.name === "host" && !visible.host) {
      workflow.hostless.push({ position: at(), message: '"host" is only known under `hosts`' });
    }
    const fault = faultOf(reference, visible, reader);
    if (fault) reader.problems.push({ ...fault, at: at() });
  }
}

/** For a variable, whose other names depend on where it is used. */
export function checkGlobalKeys(reader: Reader, references: Reference[], at: () => Position): void {
  for (const reference of references) {
    const fault = unknownKey(reference, globalKeys(reference.name, reader));
    if (fault) reader.problems.push({ ...fault, at: at() });
  }
}

function faultOf(reference: Reference, visible: Visible, reader: Reader) {
  const { name, key } = reference;
  if (visible.locals.includes(name)) return undefined;
  if (!GLOBAL_NAMES.includes(name)) {
    const param = reader.workflow.params.has(name) ? `did you mean "params.${name}"?` : undefined;
    return { message: `unknown name "${name}"`, hint: param ?? suggest(name, [...GLOBAL_NAMES, ...visible.locals]) };
  }
  if (name === "steps") return unknownKey(reference, visible.ids, "is not the id of an earlier step");
  if (name !== "tasks") return unknownKey(reference, globalKeys(name, reader));
  const exists = key !== undefined && reader.at(["tasks", key]) !== undefined;
  return unknownKey(reference, visible.tasks, exists ? "is not on this task's `needs` path" : "is not a task");
}

function globalKeys(name: string, { workflow, library }: Reader): KnownNames | undefined {
  if (name === "params" || name === "vars") return workflow[name];
  if (name === "groups" || name === "live") return library.inventory?.groups;
  return FIELDS[name];
}

function unknownKey({ name, key }: Reference, known: KnownNames | undefined, fault?: string) {
  if (key === undefined || !known || known.has(key)) return undefined;
  const candidates = [...known.keys()];
  const dashed = candidates.find((candidate) => candidate.startsWith(`${key}-`));
  return {
    message: fault ? `"${key}" ${fault}` : `${name} has no "${key}"`,
    hint: dashed ? `a name with a dash is written ${name}["${dashed}"]` : suggest(key, candidates),
  };
}
