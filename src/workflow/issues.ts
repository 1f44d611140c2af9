import type { z } from "zod";
import { suggest } from "../source/suggest.ts";
import { isRecord } from "../source/values.ts";
import { isTemplated } from "./expression/template.ts";

export type Path = (string | number)[];

export interface Issue {
  path: Path;
  message: string;
  hint?: string;
  /** The key is wrong, not its value. */
  onKey?: boolean;
}

export const valueAt = (root: unknown, path: Path): unknown =>
  path.reduce((value, key) => (value as Record<string | number, unknown> | undefined)?.[key], root);

const ANSIBLE_KEYS = new Map(
  Object.entries({
    when: "if",
    shell: "run",
    command: "run",
    loop: "each",
    with_items: "each",
    register: "id",
    delegate_to: "at",
    serial: "parallel",
    block: "steps",
    environment: "env",
  }),
);

/** A hint for an unknown key, which may be misspelt or Ansible's. */
export function suggestKey(key: string, known: string[]): string | undefined {
  const ours = ANSIBLE_KEYS.get(key);
  return ours && known.includes(ours) ? `Ansible's \`${key}\` is \`${ours}\` here` : suggest(key, known);
}

interface Checking {
  schema: z.ZodType;
  value: unknown;
  /** The value is as written, so what holds `${{` cannot be judged yet. */
  unfilled: boolean;
  /** Keys that are also right at the top, for spelling hints. */
  siblings: string[];
}

/** A schema's complaints in our own words, with the likeliest branch of each union. */
export function explain(error: z.ZodError, checking: Checking): Issue[] {
  return error.issues.flatMap((issue) => explainIssue(issue, [], checking));
}

function explainIssue(issue: z.core.$ZodIssue, prefix: Path, checking: Checking): Issue[] {
  const path = [...prefix, ...(issue.path as Path)];
  const value = valueAt(checking.value, path);
  if (checking.unfilled) {
    if (path.some((_, depth) => isTemplated(valueAt(checking.value, path.slice(0, depth + 1))))) return [];
    if (issue.code === "custom" && isTemplated(JSON.stringify(value))) return [];
  }
  if (issue.code === "unrecognized_keys") {
    const known = [...keysAt(checking.schema, path), ...(path.length === 0 ? checking.siblings : [])];
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: `unknown key "${key}"`,
      hint: suggestKey(key, known),
      onKey: true,
    }));
  }
  const name = path.findLast((key) => typeof key === "string") ?? "the step";
  if (issue.code === "invalid_key") return [{ path, message: `"${name}": ${issue.issues[0]?.message}`, onKey: true }];
  if (value === undefined && issue.code !== "custom") return [{ path, message: `"${name}" is missing` }];
  if (issue.code === "invalid_union") {
    const fitting = issue.errors.filter((branch) => !branch.some(isWrongType));
    const [best] = fitting
      .map((branch) => branch.flatMap((inner) => explainIssue(inner, path, checking)))
      .sort((a, b) => a.length - b.length);
    if (best) return best;
  }
  const hint =
    issue.code === "invalid_value" && typeof value === "string" ? suggest(value, issue.values.map(String)) : undefined;
  return [{ path, message: `${name}: ${wording(issue, value)}`, hint }];
}

const isWrongType = (issue: z.core.$ZodIssue): boolean =>
  issue.path.length === 0 &&
  (issue.code === "invalid_type" ||
    (issue.code === "invalid_union" && issue.errors.every((branch) => branch.some(isWrongType))));

const TYPE_WORDS: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a map",
  record: "a map",
};

function expected(issue: z.core.$ZodIssue): string[] {
  if (issue.code === "invalid_type") return [TYPE_WORDS[issue.expected] ?? issue.expected];
  return issue.code === "invalid_union" ? issue.errors.flat().flatMap(expected) : [];
}

function wording(issue: z.core.$ZodIssue, value: unknown): string {
  if (issue.code === "invalid_value") return `expected ${issue.values.map(String).join(" or ")}`;
  const types = [...new Set(expected(issue))];
  if (types.length === 0 || !issue.message.startsWith("Invalid input")) return issue.message;
  const found = value === null ? "nothing" : TYPE_WORDS[Array.isArray(value) ? "array" : typeof value];
  return `expected ${types.join(" or ")}, not ${found}`;
}

/** The keys that a schema allows at a path, through its wrappers and unions. */
export function keysAt(schema: z.core.$ZodType, path: Path): string[] {
  const definition = schema._zod.def as unknown as Record<string, unknown>;
  const { shape, options, innerType, element, valueType } = definition;
  const within = (inner: unknown, rest: Path) => (inner ? keysAt(inner as z.core.$ZodType, rest) : []);
  const [key, ...rest] = path;
  if (isRecord(shape)) return key === undefined ? Object.keys(shape) : within(shape[key], rest);
  if (Array.isArray(options)) return options.flatMap((option) => within(option, path));
  if (element ?? valueType) return key === undefined ? [] : within(element ?? valueType, rest);
  return [...within(innerType ?? definition.in, path), ...within(definition.out, path)];
}
