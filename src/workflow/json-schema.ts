import { z } from "zod";
import type { Action } from "../action.ts";
import { isRecord } from "../source/values.ts";
import { constructs, needs, stepOptions, undoTime, workflowFile } from "./schema.ts";

type Schema = Record<string, unknown>;

const STEP = { $ref: "#/$defs/step" };
const EXPRESSION = { $ref: "#/$defs/expression" };

function convert(schema: z.ZodType): Schema {
  const { $schema: _dialect, ...converted } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  return converted;
}

const mapValues = (map: unknown, change: (schema: Schema) => Schema) =>
  Object.fromEntries(Object.entries(map as Record<string, Schema>).map(([key, schema]) => [key, change(schema)]));

/** Any value may be an expression, and YAML reads a text such as 0644 as a number. */
function loosened(schema: Schema): Schema {
  const { description, ...rest } = schema;
  if (rest.properties) rest.properties = mapValues(rest.properties, loosened);
  for (const key of ["items", "additionalProperties"]) if (isRecord(rest[key])) rest[key] = loosened(rest[key]);
  const branches = rest.anyOf ?? rest.oneOf;
  if (Array.isArray(branches)) return { description, anyOf: branches.map(loosened) };
  if (rest.type === "string" && !rest.enum) rest.type = ["string", "number", "boolean"];
  return { description, anyOf: [rest, EXPRESSION] };
}

/** For editors. It is made from the validator's own schemas, so the two cannot differ. */
export function workflowJsonSchema(actions: Action[]): Schema {
  const bodies = [...actions.map(({ name, input }) => [name, input] as const), ...Object.entries(constructs)];
  const forms = new Map<string, Schema[]>();
  for (const schema of [...bodies.map(([, body]) => body), z.object({ ...stepOptions, needs, when: undoTime })]) {
    const converted = convert(schema);
    for (const branch of (converted.anyOf ?? [converted]) as Schema[]) {
      for (const [key, form] of Object.entries(mapValues(branch.properties ?? {}, loosened))) {
        forms.set(key, [...(forms.get(key) ?? []), form]);
      }
    }
  }
  const steps = { type: "array", items: STEP };
  const properties = Object.fromEntries([...forms].map(([key, list]) => [key, list[1] ? { anyOf: list } : list[0]]));
  const file = convert(workflowFile);
  return {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    title: "keelhaul workflow",
    ...file,
    properties: { ...(file.properties as Schema), steps, tasks: { type: "object", additionalProperties: STEP } },
    patternProperties: { "^x-": true },
    $defs: {
      expression: { type: "string", pattern: "\\$\\{\\{" },
      step: {
        type: "object",
        properties: { ...properties, steps, recover: steps, defer: STEP },
        additionalProperties: false,
        anyOf: bodies.map(([name]) => ({ required: [name] })),
      },
    },
  };
}
