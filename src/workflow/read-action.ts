import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Action, FieldKind } from "../action.ts";
import { messageOf } from "../errors.ts";
import { positionAt } from "../source/text.ts";
import { isRecord } from "../source/values.ts";
import { parseExpression, type Reference } from "./expression/expression.ts";
import { constant, isTemplated, parseValue, referencesOf, splitText, type Template } from "./expression/template.ts";
import type { Path } from "./issues.ts";
import type { Reader } from "./reader.ts";
import { checkReferences, type Visible } from "./references.ts";
import type { ActionBody } from "./types.ts";

function kindAt(action: Action, path: Path): FieldKind | undefined {
  const fits = (part: string, key?: string | number) => part === "*" || part === (typeof key === "number" ? "#" : key);
  return Object.entries(action.fields ?? {}).find(([pattern]) => {
    const parts = pattern.split(".");
    return parts.length === path.length && parts.every((part, index) => fits(part, path[index]));
  })?.[1];
}

/** `written` is the step at `path` without the options that every step has. */
export function readAction(
  reader: Reader,
  action: Action,
  written: Record<string, unknown>,
  path: Path,
  visible: Visible,
  siblings: string[],
): ActionBody {
  const lateReferences: Reference[] = [];

  function field(value: unknown, at: Path): Template | undefined {
    const kind = kindAt(action, at.slice(path.length));
    if (kind === "script") {
      if (isTemplated(value)) {
        reader.complain(at, "a script cannot hold ${{ }}", 'pass the value in `env`, and read it as "$NAME"');
      }
      return constant(typeof value === "boolean" ? String(value) : value);
    }
    if ((kind === "expression" || kind === "predicate") && !isRecord(value) && !Array.isArray(value)) {
      const locals = kind === "predicate" ? [...visible.locals, "object"] : visible.locals;
      lateReferences.push(...(reader.condition(at, { ...visible, locals })?.references ?? []));
      return constant(typeof value === "boolean" ? String(value) : value);
    }
    if (kind === "lazy") {
      lateReferences.push(...referencesOf(reader.template(at, visible)));
      return constant(value);
    }
    if ((kind === "file" || kind === "template") && typeof value === "string") {
      lateReferences.push(...readNamedFile(reader, value, at, kind === "template" ? visible : undefined));
    }
    return reader.scalar(value, at, visible, kind === "text");
  }

  const input = reader.attempt(path, () => parseValue(written, field, path)) ?? constant(written);
  reader.check(action.input, asWritten(input), path, siblings);
  const needs = reader.attempt(path, () => action.needs(written)) ?? [];
  if (needs.includes("host") && !visible.place) {
    const message = `\`${action.name}\` runs on a host, so it needs \`hosts\` or \`at\` over it; this machine is localhost`;
    reader.workflow.hostless.push({ position: reader.document.positionOf([...path, action.name], "key"), message });
  }
  reader.workflow.usesCluster ||= needs.includes("cluster");
  reader.workflow.changes ||= action.apply !== undefined;
  return { kind: "action", action, input, lateReferences: lateReferences.filter(({ name }) => name !== "object") };
}

/** The input for checking, with a mark where an expression will go. */
function asWritten(template: Template): unknown {
  if (template.kind === "constant") return template.value;
  if (template.kind === "list") return template.items.map(asWritten);
  return template.kind === "map" ? Object.fromEntries(template.entries.map((entry) => entry.map(asWritten))) : "${{ }}";
}

/** Checks that a file is there and, given `visible`, reads it as a template. */
function readNamedFile(reader: Reader, name: string, path: Path, visible?: Visible): Reference[] {
  if (isTemplated(name) || /^https?:\/\//.test(name)) return [];
  const { sources } = reader.library;
  const file = resolve(dirname(reader.workflow.file), name);
  if (!sources.has(file)) {
    reader.complain(path, `no such file: ${file}`);
    return [];
  }
  if (!sources.texts.has(file)) {
    // Only text is kept for a resume; `file` may also name a folder or a binary.
    const stats = statSync(file);
    if (!stats.isFile() || (!visible && !/\.(ya?ml|json)$/.test(file))) return [];
  }
  const text = reader.attempt(path, () => sources.read(file));
  if (text === undefined || !visible) return [];
  const references: Reference[] = [];
  const check = (source: string, offset: number) => {
    const at = () => positionAt(text, offset, file);
    try {
      const found = parseExpression(source).references;
      checkReferences(reader, found, visible, at);
      references.push(...found);
    } catch (error) {
      reader.problems.push({ message: messageOf(error), at: at() });
    }
    return "";
  };
  reader.attempt(path, () => splitText(text, check));
  return references;
}
