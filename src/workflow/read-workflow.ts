import { dirname } from "node:path";
import { limits } from "../source/limits.ts";
import { suggest } from "../source/suggest.ts";
import { isRecord } from "../source/values.ts";
import { referencesOf } from "./expression/template.ts";
import { inDependencyOrder } from "./graph.ts";
import { ancestry, type KnownNames, StepIds } from "./known-names.ts";
import { coerceParam } from "./params.ts";
import { StepReader } from "./read-step.ts";
import type { UsedWorkflows } from "./read-uses.ts";
import type { Reader } from "./reader.ts";
import { checkGlobalKeys, throughVariables, type Visible } from "./references.ts";
import { paramSpec, workflowFile } from "./schema.ts";
import type { Step } from "./types.ts";

const keysOf = (value: unknown) => Object.keys(isRecord(value) ? value : {});

function topLevel(tasks: KnownNames): Visible {
  return { host: false, place: false, locals: [], ids: new StepIds(), tasks, deferred: false };
}

const isInventory = (written: Record<string, unknown>) =>
  !("tasks" in written || "steps" in written) && ["all", "control_plane", "workers"].some((group) => group in written);

/** Fills in `reader.workflow`. */
export function readWorkflow(reader: Reader, used: UsedWorkflows): void {
  const { workflow } = reader;
  const written = reader.at([]);
  if (!isRecord(written)) return reader.complain([], "a workflow is a map with `tasks` or `steps`");
  if (isInventory(written)) return reader.complain([], "this is an inventory, not a workflow", "name it with -i");
  const known = Object.fromEntries(Object.entries(written).filter(([key]) => !key.startsWith("x-")));
  reader.check(workflowFile, known, []);
  if (typeof written.name === "string") workflow.name = written.name;
  if (typeof written.description === "string") workflow.description = written.description.trim();
  readParams(reader);
  readVariables(reader);

  const steps = new StepReader(reader, used);
  workflow.writtenAsSteps = "steps" in written;
  if (workflow.writtenAsSteps && "tasks" in written) reader.complain(["steps"], "give `tasks` or `steps`, not both");
  const atEnd = topLevel(new Set(keysOf(written.tasks)));
  if (workflow.writtenAsSteps) readAsOneTask(reader, steps.steps(["steps"], atEnd));
  else readTasks(reader, steps);
  for (const key of keysOf(written.outputs)) workflow.outputs.set(key, reader.template(["outputs", key], atEnd));
  if (workflow.size === 0 && reader.problems.length === 0) reader.complain([], "this workflow has no tasks");
  if (workflow.size > limits.graphSteps) tooLarge(reader);
}

function tooLarge(reader: Reader): void {
  reader.complain([], `a workflow may have ${limits.graphSteps} steps, with those of the workflows that it uses`);
}

function readParams(reader: Reader): void {
  const { params, file } = reader.workflow;
  for (const name of keysOf(reader.at(["params"]))) {
    const path = ["params", name];
    // A malformed one is already reported, and stays known so that its uses are not reported too.
    const spec = paramSpec.safeParse(reader.at(path)).data ?? { type: "string", default: "" };
    const param = { ...spec, position: reader.document.positionOf(path, "key") };
    params.set(name, param);
    if (spec.default == null) continue;
    const at = [...path, "default"];
    const source = { value: spec.default, text: reader.document.sourceOf(at), folder: dirname(file) };
    param.default = reader.attempt(at, () => coerceParam(name, param, source)) ?? "";
  }
}

function readVariables(reader: Reader): void {
  const { workflow } = reader;
  for (const name of keysOf(reader.at(["vars"]))) {
    const template = reader.template(["vars", name]);
    workflow.vars.set(name, { template, references: referencesOf(template) });
  }
  const needs = new Map<string, string[]>();
  for (const [name, { references }] of workflow.vars) {
    checkGlobalKeys(reader, references, () => reader.position(["vars", name]));
    needs.set(
      name,
      references.flatMap(({ name: root, key }) => (root === "vars" && key ? [key] : [])),
    );
  }
  const onCycle = (path: string[]) =>
    reader.complain(["vars", path[0] ?? ""], `these variables name each other: ${path.join(" → ")}`);
  for (const name of inDependencyOrder(needs, onCycle)) {
    const variable = workflow.vars.get(name);
    if (!variable) continue;
    const all = throughVariables(variable.references, workflow);
    variable.references = [...new Map(all.map((each) => [`${each.name}.${each.key}`, each])).values()];
  }
}

function readAsOneTask(reader: Reader, steps: Step[]): void {
  const { name, tasks } = reader.workflow;
  const step: Step = {
    position: reader.position(["steps"]),
    segment: "steps",
    label: name,
    layers: [],
    secret: false,
    body: { kind: "block", steps },
    innerIds: [],
  };
  tasks.push({ name: name.replaceAll("/", "-"), needs: [], step });
}

function readTasks(reader: Reader, steps: StepReader): void {
  const names = keysOf(reader.at(["tasks"]));
  if (names.length > limits.graphSteps) return tooLarge(reader);
  const needs = new Map(names.map((name) => [name, [] as string[]]));
  for (const [name, known] of needs) {
    const path = ["tasks", name, "needs"];
    for (const [index, needed] of [reader.at(path)].flat().entries()) {
      if (typeof needed !== "string") continue;
      if (needs.has(needed)) known.push(needed);
      else reader.complain([...path, index], `no task is named "${needed}"`, suggest(needed, names));
    }
  }
  const onCycle = (path: string[]) =>
    reader.complain(
      ["tasks", path[0] ?? "", "needs"],
      `these tasks wait for each other in a cycle: ${path.join(" → ")}`,
    );
  const ordered = new Map(inDependencyOrder(needs, onCycle).map((name) => [name, needs.get(name) ?? []]));
  const ancestorsOf = ancestry(ordered);
  for (const [name, direct] of ordered) {
    const step = steps.step(["tasks", name], topLevel(ancestorsOf([name])), ["needs"]);
    if (step) reader.workflow.tasks.push({ name, needs: direct, step });
  }
}
