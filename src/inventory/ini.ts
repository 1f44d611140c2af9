import { InvalidInput, type Position } from "../errors.ts";
import { suggest } from "../source/suggest.ts";
import type { Draft, DraftGroup } from "./draft.ts";
import { readIniValue } from "./python-literal.ts";
import type { Layer } from "./settings.ts";
import { splitWords } from "./shell-words.ts";

const HEADER = /^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:[#;].*)?$/;
const CHILD = /^([^:\]\s]+)\s*(?:#.*)?$/;
const SECTION_KINDS = ["hosts", "children", "vars"];

/** Adds an inventory in Ansible's INI format to the draft. */
export function readIniInventory(text: string, file: string, draft: Draft): void {
  /** Groups that were referred to, and that no section has defined yet. */
  const awaited = new Map<string, { at: Position; parents: DraftGroup[] }>();
  let group = draft.group("ungrouped");
  let kind = "hosts";

  function openSection(name: string, at: Position): void {
    if (!SECTION_KINDS.includes(kind)) {
      const hint = suggest(kind, SECTION_KINDS) ?? "use :children or :vars";
      draft.report({ message: `unknown kind of section ":${kind}"`, at, hint });
    }
    if (kind === "vars" && !draft.groups.has(name) && !awaited.has(name)) awaited.set(name, { at, parents: [] });
    group = draft.group(name, at);
    if (kind === "vars") return;
    for (const parent of awaited.get(name)?.parents ?? []) parent.children.add(group);
    awaited.delete(name);
  }

  function addChild(line: string, at: Position): void {
    const name = CHILD.exec(line)?.[1];
    if (!name) return draft.report({ message: `expected one group's name under [${group.name}:children]`, at });
    const child = draft.groups.get(name);
    if (child) group.children.add(child);
    else if (awaited.has(name)) awaited.get(name)?.parents.push(group);
    else awaited.set(name, { at, parents: [group] });
  }

  function addVariable(line: string, at: Position): void {
    const sign = line.indexOf("=");
    if (sign < 1) return draft.report({ message: `expected name=value under [${group.name}:vars]`, at });
    const written = line.slice(sign + 1);
    const setting = readIniValue(written.trim(), at);
    const mayEndInComment = setting.value === written.trim() && /\s#/.test(written);
    draft.setGroupVar(group, line.slice(0, sign).trim(), { ...setting, mayEndInComment });
  }

  for (const [index, written] of text.split("\n").entries()) {
    const line = written.trim();
    if (line === "" || line.startsWith("#") || line.startsWith(";")) continue;
    const at = { file, line: index + 1, column: written.search(/\S/) + 1 };
    const [, name, headerKind = "hosts"] = HEADER.exec(line) ?? [];
    if (name) {
      kind = headerKind;
      openSection(name, at);
    } else if (line.startsWith("[") && line.endsWith("]")) {
      const hint = "write [GROUP], [GROUP:children] or [GROUP:vars], with no spaces";
      draft.report({ message: "this is not a section header", at, hint });
    } else if (kind === "children") addChild(line, at);
    else if (kind === "vars") addVariable(line, at);
    else if (kind === "hosts") {
      const host = draft.attempt(() => readHostLine(written, at));
      if (host) draft.addHosts(group, host.entry, host.vars, at);
    }
  }

  for (const [name, { at, parents }] of awaited) {
    const section = parents[0] ? `${parents[0].name}:children` : `${name}:vars`;
    const hint = suggest(name, draft.groups.keys()) ?? `add an empty [${name}] section`;
    draft.report({ message: `[${section}] names the group ${name}, which is never defined`, at, hint });
  }
}

function readHostLine(line: string, at: Position): { entry: string; vars: Layer } {
  const [first, ...words] = splitWords(line, at);
  const vars: Layer = new Map();
  for (const { text, column } of words) {
    const sign = text.indexOf("=");
    const place = { ...at, column };
    if (sign < 1) {
      // The word is not quoted back: it may be the second half of a password.
      const hint = "quote a value that holds spaces, and put none around =";
      throw new InvalidInput({ message: "expected name=value after the host's name", at: place, hint });
    }
    vars.set(text.slice(0, sign), readIniValue(text.slice(sign + 1), place));
  }
  return { entry: first?.text ?? "", vars };
}
