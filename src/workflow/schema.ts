import { z } from "zod";
import { duration } from "../duration.ts";

const COUNT = "expected a whole number or a percentage such as 25%";
export const count = z.union([z.int(COUNT).min(0, COUNT), z.string().regex(/^\d+(\.\d+)?%$/, COUNT)], COUNT);
export const parallel = count.refine((value) => Number.parseFloat(String(value)) > 0, "expected more than 0");
export const retries = z.int().min(0).max(1000);

const identifier = z.string().regex(/^[A-Za-z_][\w-]*$/, "expected a name of letters, digits, _ and -");
const condition = z.union([z.string(), z.boolean()]);
const anyStep = z.record(z.string(), z.unknown());
const steps = z.array(anyStep);

export const stepOptions = {
  id: identifier.describe("Names the result for later steps").optional(),
  name: z.string().describe("What people see").optional(),
  hosts: z
    .union([z.string(), z.array(z.string())])
    .describe("A host pattern, a list or an expression")
    .optional(),
  parallel: parallel.describe("How many hosts at once").optional(),
  tolerate: count.describe("How many hosts may fail").optional(),
  keep_going: z.boolean().describe("Every host finishes before a failure stops the run").optional(),
  at: z.string().describe("Run on this host, while `host` stays the same").optional(),
  if: condition.describe("A CEL condition").optional(),
  each: z.array(z.unknown()).describe("A loop, in order").optional(),
  as: identifier.describe("The loop value's name, instead of `item`").optional(),
  repeat_until: condition.describe("Do it again until this holds").optional(),
  timeout: duration.describe("The deadline, such as 90s").optional(),
  retries: retries.describe("More tries after a failure").optional(),
  recover: steps.describe("Steps that run on failure, before one more try").optional(),
  exclusive: z.string().describe("A run-wide mutex").optional(),
  secret: z.boolean().describe("The output lives only in memory").optional(),
};

export const needs = z.union([z.array(z.string()), z.string()]).describe("Tasks that finish first");
export const undoTime = z.enum(["always", "success", "failure", "later"]);

/** The bodies that are not actions, each with its sibling keys. */
export const constructs = {
  steps: z.strictObject({ steps: steps.describe("A block, in order") }),
  uses: z.strictObject({
    uses: z.string().describe("A built-in workflow or a path"),
    with: z.record(z.string(), z.unknown()).optional(),
  }),
  defer: z.strictObject({
    defer: anyStep.describe("A step that runs when the enclosing block ends"),
    when: undoTime.optional(),
  }),
  settle: z.strictObject({
    settle: z
      .enum(["later", "void"])
      .describe("later: run the undos that earlier runs left for later; void: drop theirs that act on the API"),
  }),
};

export const paramSpec = z.strictObject({
  type: z.enum(["string", "int", "bool", "version", "duration", "list", "map", "workflow"]),
  description: z.string().optional(),
  default: z.unknown().optional(),
  choices: z.array(z.unknown()).optional(),
  secret: z.boolean().optional(),
  confirm: z.boolean().optional(),
  paths: z.boolean().optional(),
});
export type ParamSpec = z.infer<typeof paramSpec>;

export const workflowFile = z.strictObject({
  $schema: z.string().optional(),
  name: z.string().optional(),
  description: z.string().optional(),
  actions: z.array(z.string()).describe("Modules that export your own actions").optional(),
  params: z.record(identifier, paramSpec).optional(),
  vars: z.record(identifier, z.unknown()).optional(),
  tasks: z.record(z.string().regex(/^[\p{L}\d_][\p{L}\d_. -]*$/u, "expected a plain name"), anyStep).optional(),
  steps: steps.optional(),
  outputs: z.record(z.string(), z.unknown()).optional(),
});
