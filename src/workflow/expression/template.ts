import { StepFailed } from "../../errors.ts";
import { isRecord } from "../../source/values.ts";
import { type Expression, evaluate, parseExpression, type Reference } from "./expression.ts";
import { type Evaluation, NotKnown, withHostNames } from "./values.ts";

/** A value from a workflow, with its `${{ }}` parsed. */
export type Template =
  | { kind: "constant"; value: unknown }
  /** `asText`: a number or boolean becomes a string. */
  | { kind: "expression"; expression: Expression; asText?: boolean }
  | { kind: "text"; parts: (string | Expression)[] }
  | { kind: "list"; items: Template[] }
  | { kind: "map"; entries: [Template, Template][] };

const OPENING = "${{";
export const constant = (value: unknown): Template => ({ kind: "constant", value });
export const isTemplated = (value: unknown): value is string => typeof value === "string" && value.includes(OPENING);

/** Splits a text at its expressions. `onExpression` gets each one's source and offset, and parses it. */
export function splitText(
  text: string,
  onExpression: (source: string, offset: number) => Expression | string = parseExpression,
): (string | Expression)[] {
  const parts: (string | Expression)[] = [];
  let from = 0;
  for (let at = text.indexOf(OPENING); at !== -1; at = text.indexOf(OPENING, from)) {
    const start = at + OPENING.length;
    if (text[at - 1] === "$") {
      parts.push(text.slice(from, at - 1) + OPENING);
      from = start;
      continue;
    }
    const end = closingOf(text, start);
    parts.push(text.slice(from, at), onExpression(text.slice(start, end), at));
    from = end + 2;
  }
  return [...parts, text.slice(from)].filter((part) => part !== "");
}

/** The `}}` that ends an expression, past any in its strings and maps. */
function closingOf(text: string, start: number): number {
  const token = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[{}]/gs;
  token.lastIndex = start;
  let depth = 0;
  for (let match = token.exec(text); match; match = token.exec(text)) {
    if (depth <= 0 && text.startsWith("}}", match.index)) return match.index;
    if (match[0] === "{") depth++;
    if (match[0] === "}") depth--;
  }
  throw new SyntaxError(`${OPENING} is never closed with }}`);
}

export function parseText(text: string, asText = false): Template {
  const parts = splitText(text);
  const expressions = parts.filter((part) => typeof part !== "string");
  const [only] = expressions;
  if (!only) return constant(parts.filter((part) => typeof part === "string").join(""));
  // A folded YAML scalar ends in a line break that its author did not mean.
  const alone = parts.length === 1 || (!asText && parts.length === 2 && parts[1] === "\n");
  if (!alone) return { kind: "text", parts };
  return { kind: "expression", expression: only, asText };
}

/** Parses every string in a value, keys too. `leaf` may take a part over by returning its template. */
export function parseValue(
  value: unknown,
  leaf?: (value: unknown, path: (string | number)[]) => Template | undefined,
  path: (string | number)[] = [],
): Template {
  const taken = leaf?.(value, path);
  if (taken) return taken;
  if (Array.isArray(value)) {
    const items = value.map((item, index) => parseValue(item, leaf, [...path, index]));
    return items.every(isConstant) ? constant(items.map((item) => item.value)) : { kind: "list", items };
  }
  if (!isRecord(value)) return isTemplated(value) ? parseText(value) : constant(value);
  const entries = Object.entries(value).map(([key, item]): [Template, Template] => [
    isTemplated(key) ? parseText(key, true) : constant(key),
    parseValue(item, leaf, [...path, key]),
  ]);
  if (!entries.flat().every(isConstant)) return { kind: "map", entries };
  return constant(Object.fromEntries(entries.map((entry) => entry.filter(isConstant).map((part) => part.value))));
}

const isConstant = (template: Template) => template.kind === "constant";

export function referencesOf(template: Template): Reference[] {
  switch (template.kind) {
    case "constant":
      return [];
    case "expression":
      return template.expression.references;
    case "text":
      return template.parts.flatMap((part) => (typeof part === "string" ? [] : part.references));
    case "list":
      return template.items.flatMap(referencesOf);
    case "map":
      return template.entries.flat().flatMap(referencesOf);
  }
}

export interface Filling extends Evaluation {
  /** For an action's input: hosts become their names, and what is not known becomes `<from STEP>`. */
  forAction?: boolean;
  /** The first value that was so replaced. */
  gap?: NotKnown;
}

/** An expression that gives an absent optional leaves its key or item out. */
export function fill(template: Template, filling: Filling): unknown {
  switch (template.kind) {
    case "constant":
      return template.value;
    case "expression": {
      const value = valueOf(template.expression, filling);
      return template.asText && (typeof value === "number" || typeof value === "boolean") ? String(value) : value;
    }
    case "text":
      return template.parts.map((part) => (typeof part === "string" ? part : textOf(part, filling))).join("");
    case "list":
      return template.items.map((item) => fill(item, filling)).filter((item) => item !== undefined);
    case "map": {
      const entries = template.entries.map(([key, item]) => [fill(key, filling), fill(item, filling)]);
      return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
    }
  }
}

function valueOf(expression: Expression, filling: Filling): unknown {
  if (!filling.forAction) return evaluate(expression, filling);
  try {
    return withHostNames(evaluate(expression, filling));
  } catch (error) {
    if (!(error instanceof NotKnown)) throw error;
    filling.gap ??= error;
    return `<from ${error.from}>`;
  }
}

function textOf(expression: Expression, filling: Filling): string {
  const value = withHostNames(valueOf(expression, filling));
  if (typeof value === "string" || typeof value === "number" || typeof value === "boolean") return String(value);
  const fault = value == null ? "has no value" : "is a list or a map: use toJson, toYaml or join to make it text";
  throw new StepFailed(`\`${expression.source}\` ${fault}`, { reason: "expression" });
}
