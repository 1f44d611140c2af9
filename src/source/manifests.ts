import { InvalidInput, messageOf, type Position, type Problem } from "../errors.ts";
import type { KubeObject } from "../kube/object.ts";
import { limits } from "./limits.ts";
import { positionAt } from "./text.ts";
import { isRecord } from "./values.ts";
import { parseYaml, type YamlPath } from "./yaml.ts";
import { TOO_DEEP } from "./yaml-values.ts";

interface Manifest {
  value: unknown;
  positionOf(path: YamlPath): Position;
}

/** JSON has no positions. Up to this size, a faulty file is read again as YAML to find them. */
const REREAD_BYTES = 1024 * 1024;

/** The objects in a YAML or JSON file, with lists flattened. */
export function parseManifests(text: string, file: string): KubeObject[] {
  if (/^\s*(?:\[\s*)?\{\s*"/.test(text)) {
    try {
      return objectsOf(parseJsonStream(text, file));
    } catch (error) {
      if (text.length > REREAD_BYTES) throw error;
    }
  }
  return objectsOf(parseYaml(text, file, { version: "1.1" }));
}

/** One value, or several in a row as `jq` prints them. */
function parseJsonStream(text: string, file: string): Manifest[] {
  let offset = 0;
  return text.split(/(?<=\}\n)(?=\{)/).map((part) => {
    let value: unknown;
    try {
      value = JSON.parse(part);
    } catch (error) {
      const stop = /at position (\d+)/.exec(messageOf(error))?.[1];
      const at = stop ? positionAt(text, offset + Number(stop), file) : { file };
      throw new InvalidInput({ message: "this is not valid JSON", at, hint: "was the file cut short?" });
    }
    if (isDeeperThan(value, limits.nesting)) throw new InvalidInput({ message: TOO_DEEP, at: { file } });
    offset += part.length;
    return { value, positionOf: () => ({ file }) };
  });
}

function isDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => isDeeperThan(item, levels - 1));
}

function objectsOf(manifests: Manifest[]): KubeObject[] {
  const objects: KubeObject[] = [];
  const problems: Problem[] = [];

  function collect(value: unknown, path: YamlPath, manifest: Manifest): void {
    if (Array.isArray(value)) {
      for (const [index, item] of value.entries()) collect(item, [...path, index], manifest);
    } else if (isRecord(value) && isList(value)) {
      collect(itemsOf(value), [...path, "items"], manifest);
    } else {
      const fault = faultOf(value);
      if (!fault) objects.push(value as KubeObject);
      else if (problems.length < 100) {
        const subject = path.length > 0 ? `the object at ${path.join(".")}` : "this object";
        problems.push({ message: `${subject} ${fault}`, at: manifest.positionOf(path) });
      }
    }
  }

  for (const manifest of manifests) collect(manifest.value, [], manifest);
  if (problems.length > 0) throw new InvalidInput(problems);
  return objects;
}

/** A custom kind may end in "List" too, but then it has a name and no items. */
function isList({ kind, items, metadata }: Record<string, unknown>): boolean {
  if (typeof kind !== "string" || !kind.endsWith("List")) return false;
  return Array.isArray(items) || (items == null && !(isRecord(metadata) && metadata.name));
}

/** The API server leaves kind and apiVersion out of the items of a typed list, such as a PodList. */
function itemsOf({ apiVersion, kind, items }: Record<string, unknown>): unknown[] {
  if (!Array.isArray(items)) return [];
  const itemKind = String(kind).slice(0, -"List".length);
  return itemKind ? items.map((item) => (isRecord(item) ? { apiVersion, kind: itemKind, ...item } : item)) : items;
}

function faultOf(value: unknown): string | undefined {
  if (!isRecord(value)) return "is not a map with apiVersion, kind and metadata";
  const name = isRecord(value.metadata) ? value.metadata.name : undefined;
  const fields = Object.entries({ apiVersion: value.apiVersion, kind: value.kind, "metadata.name": name });
  const missing = fields.filter(([, field]) => field == null || field === "").map(([key]) => key);
  if (missing.length > 0) return `has no ${missing.join(" and no ")}`;
  const wrong = fields.find(([, field]) => typeof field !== "string");
  return wrong && `needs text for ${wrong[0]}: put it in quotes`;
}
