import { InvalidInput } from "../errors.ts";
import { suggest } from "../source/suggest.ts";
import { isRecord } from "../source/values.ts";
import { parseYaml, type YamlDocument, type YamlPath } from "../source/yaml.ts";
import type { Draft, DraftGroup } from "./draft.ts";
import { isFragileVersion, type Layer } from "./settings.ts";

const GROUP_KEYS = ["hosts", "children", "vars"];

/** The one document of an inventory or a file of variables; undefined if the file is empty. */
export function parseAnsibleYaml(text: string, file: string): YamlDocument | undefined {
  const [document, second] = parseYaml(text, file, { version: "ansible" });
  if (!second) return document;
  throw new InvalidInput({
    message: "a second YAML document starts here",
    at: second.positionOf([]),
    hint: "join them",
  });
}

/** The variables in the map at `path`. */
export function readLayer(document: YamlDocument, path: YamlPath, value: unknown): Layer {
  const layer: Layer = new Map();
  if (value === null) return layer;
  if (!isRecord(value)) {
    throw new InvalidInput({ message: "expected variables, as name: value", at: document.positionOf(path) });
  }
  for (const [name, ansibleValue] of Object.entries(value)) {
    const place = [...path, name];
    layer.set(name, {
      value: keepVersions(document, place, ansibleValue),
      ansibleValue,
      text: document.sourceOf(place),
      at: document.positionOf(place),
    });
  }
  return layer;
}

function keepVersions(document: YamlDocument, path: YamlPath, value: unknown): unknown {
  if (typeof value === "number") {
    const text = document.sourceOf(path);
    return text && isFragileVersion(text) ? text : value;
  }
  if (Array.isArray(value)) return value.map((item, index) => keepVersions(document, [...path, index], item));
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, keepVersions(document, [...path, key], item)]),
  );
}

/** Adds a YAML or JSON inventory to the draft. What `ansible-inventory --list` prints is read too. */
export function readYamlInventory(document: YamlDocument, draft: Draft): void {
  const layerAt = (path: YamlPath, value: unknown): Layer =>
    draft.attempt(() => readLayer(document, path, value)) ?? new Map();

  /** Names with their bodies, from a map, a list of names or a single name. */
  function membersOf(path: YamlPath, value: unknown): { name: string; path: YamlPath; body: unknown }[] {
    if (value === null) return [];
    if (isRecord(value)) return Object.entries(value).map(([name, body]) => ({ name, path: [...path, name], body }));
    return [value].flat().flatMap((item: unknown, index) => {
      const place = Array.isArray(value) ? [...path, index] : path;
      const name = typeof item === "string" ? item : document.sourceOf(place);
      if (name) return [{ name, path: place, body: null }];
      draft.report({
        message: "expected a name",
        at: document.positionOf(place),
        hint: "write NAME: with no dash before it",
      });
      return [];
    });
  }

  function readGroup(name: string, path: YamlPath, body: unknown): DraftGroup {
    const group = draft.group(name, document.positionOf(path, "key"));
    if (isRecord(body)) for (const [key, value] of Object.entries(body)) readPart(group, key, [...path, key], value);
    else if (body !== null) {
      const message = `group "${name}" must be a map of hosts, children and vars`;
      const hint = name === "plugin" ? "plugins are not run: save what ansible-inventory --list prints" : undefined;
      draft.report({ message, at: document.positionOf(path, "key"), hint });
    }
    return group;
  }

  function readPart(group: DraftGroup, key: string, path: YamlPath, value: unknown): void {
    if (key === "vars") {
      for (const [name, setting] of layerAt(path, value)) draft.setGroupVar(group, name, setting);
    } else if (key === "children") {
      for (const child of membersOf(path, value)) group.children.add(readGroup(child.name, child.path, child.body));
    } else if (key === "hosts") {
      for (const host of membersOf(path, value)) {
        draft.addHosts(group, host.name, layerAt(host.path, host.body), document.positionOf(host.path, "key"));
      }
    } else {
      const hint = suggest(key, GROUP_KEYS) ?? "a group holds hosts, children and vars";
      draft.report({
        message: `unknown key "${key}" in group "${group.name}"`,
        at: document.positionOf(path, "key"),
        hint,
      });
    }
  }

  if (!isRecord(document.value)) {
    return draft.report({ message: "an inventory must be a map of groups", at: document.positionOf([]) });
  }
  const { _meta: meta, ...groups } = document.value;
  for (const [name, body] of Object.entries(groups)) readGroup(name, [name], body);
  if (!isRecord(meta)) return;
  for (const { name, path, body } of membersOf(["_meta", "hostvars"], meta.hostvars ?? null)) {
    draft.hosts.get(name)?.layers.push(layerAt(path, body));
  }
}
