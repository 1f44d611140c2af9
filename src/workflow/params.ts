import { dirname, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { DURATION_FORM, parseDuration } from "../duration.ts";
import { InvalidInput, type Position, type Problem } from "../errors.ts";
import { clusterVar, type Inventory, readFlag, varSource } from "../inventory/index.ts";
import { suggest } from "../source/suggest.ts";
import { readText } from "../source/text.ts";
import { isRecord } from "../source/values.ts";
import { parseYaml } from "../source/yaml.ts";
import type { ParamSpec } from "./schema.ts";
import { locateWorkflow, portablePath } from "./sources.ts";
import type { Param, Workflow } from "./types.ts";

export interface Given {
  value: unknown;
  /** A scalar as it was written, so that 1.30 stays 1.30. */
  text?: string;
  /** Where relative paths start. */
  folder: string;
  at?: Position;
}

const VERSION = /^v?(\d+\.\d+(\.\d+)?([-+][\w.+-]+)?)$/;

/** The value as its type wants it. The empty text stands for "none" in every type that is text. */
export function coerceParam(name: string, spec: ParamSpec, given: Given): unknown {
  const refuse = (fault: string, hint?: string) => {
    const shown = spec.secret || typeof given.value === "object" ? "" : `, not ${JSON.stringify(given.value)}`;
    return new InvalidInput({ message: `parameter ${name}: ${fault}${shown}`, at: given.at, hint });
  };
  const value = asType(name, spec.type, given, refuse);
  if (spec.choices && !spec.choices.some((choice) => isDeepStrictEqual(choice, value))) {
    const choices = spec.choices.map(String);
    throw refuse(
      `expected one of ${choices.map((choice) => choice || '""').join(", ")}`,
      suggest(String(value), choices),
    );
  }
  return spec.paths ? withAbsolutePaths(value, given.folder) : value;
}

function asType(name: string, type: ParamSpec["type"], given: Given, refuse: (fault: string) => Error): unknown {
  const { value } = given;
  if (type === "list" || type === "map") {
    const parsed = typeof value === "string" ? parseYaml(value, name, { version: "1.1" })[0]?.value : value;
    if (type === "list" ? Array.isArray(parsed) : isRecord(parsed)) return parsed;
    throw refuse(type === "list" ? "expected a list such as [a, b]" : "expected a map such as {a: 1}");
  }
  if (typeof value !== "string" && typeof value !== "number" && typeof value !== "boolean") {
    throw refuse(`expected a ${type}`);
  }
  const text = typeof value === "string" ? value : (given.text ?? String(value));
  const orRefuse = <T>(result: T | undefined, fault: string): T => {
    if (result === undefined) throw refuse(fault);
    return result;
  };
  const word = text.trim();
  switch (type) {
    case "string":
      return text;
    case "int":
      return orRefuse(/^-?\d{1,15}$/.test(word) ? Number(word) : undefined, "expected a whole number");
    case "bool":
      return orRefuse(readFlag(word), "expected true or false");
    case "version":
      return word && orRefuse(VERSION.exec(word)?.[1], "expected a version such as 1.34.3");
    case "duration":
      return word && orRefuse(parseDuration(word) === undefined ? undefined : word, DURATION_FORM);
    case "workflow":
      return word && portablePath(locateWorkflow(word, given.folder));
  }
}

/** The value or its items are paths, unless URLs. In a map, only what starts with `./` or `../` is. */
function withAbsolutePaths(value: unknown, folder: string, inMap = false): unknown {
  if (Array.isArray(value)) return value.map((item) => withAbsolutePaths(item, folder, inMap));
  if (isRecord(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withAbsolutePaths(item, folder, true)]));
  }
  if (typeof value !== "string") return value;
  const isPath = inMap ? /^\.\.?\//.test(value) : value !== "" && !/^\w+:\/\//.test(value);
  return isPath ? resolve(folder, value) : value;
}

export function fromInventory(inventory: Inventory, name: string, spec: ParamSpec): unknown {
  const value = spec.confirm ? undefined : clusterVar(inventory, name);
  if (value == null) return undefined;
  const { text, at } = varSource(inventory, name) ?? {};
  return coerceParam(name, spec, { value, text, at, folder: dirname(resolve(inventory.files[0] ?? ".")) });
}

export function missingParam(name: string, param: Param): Problem {
  const elsewhere = param.confirm ? "" : `, set ${environmentName(name)}, or add it to the inventory's vars`;
  const message = `parameter ${name} has no value${param.description ? `: ${param.description}` : ""}`;
  return { message, at: param.position, hint: `pass --set ${name}=VALUE${elsewhere}` };
}

const environmentName = (name: string) => `KEELHAUL_PARAM_${name.toUpperCase().replaceAll("-", "_")}`;

export interface ParamSources {
  /** From `--set`: text, `@file`, or a value of the right type. */
  set: Record<string, unknown>;
  environment: Record<string, string | undefined>;
  /** What an earlier sitting of this run, or a saved plan, had. */
  recorded?: Record<string, unknown>;
  inventory: Inventory;
}

export interface BoundParams {
  values: Record<string, unknown>;
  /** The names that came from `set`, `environment` or `recorded`. */
  explicit: string[];
  problems: Problem[];
  missing: Problem[];
}

export function bindParams(workflow: Workflow, { set, environment, recorded, inventory }: ParamSources): BoundParams {
  const bound: BoundParams = { values: {}, explicit: [], problems: [], missing: [] };
  for (const name of Object.keys(set).filter((key) => !workflow.params.has(key))) {
    const hint = suggest(name, workflow.params.keys());
    bound.problems.push({ message: `--set ${name}: ${workflow.name} has no such parameter`, hint });
  }
  const valueOf = (name: string, param: Param) => {
    const given = (value: unknown) => coerceParam(name, param, { value, folder: process.cwd() });
    if (Object.hasOwn(set, name)) return given(withFileRead(set[name]));
    if (recorded && Object.hasOwn(recorded, name)) return recorded[name];
    const variable = param.confirm ? undefined : environment[environmentName(name)];
    return variable === undefined ? undefined : given(variable);
  };
  for (const [name, param] of [...workflow.unmet, ...workflow.params]) {
    try {
      const own = workflow.params.get(name) === param;
      const explicit = own ? valueOf(name, param) : undefined;
      const value = explicit ?? fromInventory(inventory, name, param) ?? param.default;
      if (value === undefined) bound.missing.push(missingParam(name, param));
      else if (own) bound.values[name] = value;
      if (explicit !== undefined) bound.explicit.push(name);
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error;
      bound.problems.push(...error.problems);
    }
  }
  return bound;
}

/** `@file` is that file's text without its last line break; `@@` starts a text with `@`. */
function withFileRead(value: unknown): unknown {
  if (typeof value !== "string" || !value.startsWith("@")) return value;
  return value.startsWith("@@") ? value.slice(1) : readText(value.slice(1)).replace(/\n$/, "");
}
