import { isAlias, isMap, isScalar, type Pair, type ParsedNode, type YAMLMap } from "yaml";
import { InvalidInput, type Position, type Problem } from "../errors.ts";
import { limits } from "./limits.ts";
import { readPlainScalar, type YamlVersion } from "./scalars.ts";
import { isRecord, setOwn } from "./values.ts";

export type Entry = Pair<ParsedNode, ParsedNode | null>;

/** Shared by the documents of one file. */
export interface YamlFile {
  version: YamlVersion;
  problems: Problem[];
  aliasValues: number;
  locate(offset: number): Position;
}

/** Tagged text becomes a map with one key, which is how `ansible-inventory` prints it. */
export const VAULT_KEY = "__ansible_vault";
export const UNSAFE_KEY = "__ansible_unsafe";
const ANSIBLE_TAGS = new Map([
  ["!vault", VAULT_KEY],
  ["!unsafe", UNSAFE_KEY],
]);

export const TOO_DEEP = `this is nested more than ${limits.nesting} levels deep`;

/**
 * Turns one document's nodes into plain values, in one pass. The yaml package's own checks for duplicate keys
 * and its search for anchors take quadratic time, which shows on an inventory of thousands of hosts.
 */
export class ValueBuilder {
  /** Each map's entries by key, merged ones included. */
  readonly entries = new Map<ParsedNode, Map<string, Entry>>();
  /** The node that each alias stands for. */
  readonly targets = new Map<ParsedNode, ParsedNode>();
  private readonly anchors = new Map<string, { node: ParsedNode; value: unknown }>();
  private readonly file: YamlFile;

  constructor(file: YamlFile) {
    this.file = file;
  }

  build(node: ParsedNode | null, depth = 0): unknown {
    if (node === null) return null;
    if (isAlias(node)) {
      const anchor = this.anchors.get(node.source);
      if (!anchor) {
        const hint = "quote a value that starts with *";
        return this.report(node, `no anchor &${node.source} is complete before this alias`, hint);
      }
      this.targets.set(node, anchor.node);
      return this.copy(anchor.value, node, depth);
    }
    let value: unknown;
    if (isScalar(node)) value = node.type === "PLAIN" ? readPlainScalar(node.source, this.file.version) : node.source;
    else if (isMap(node)) value = this.buildMap(node, depth + 1);
    else value = node.items.map((item) => this.build(item, depth + 1));
    if (node.tag) value = this.tagged(node, node.tag);
    if (node.anchor) this.anchors.set(node.anchor, { node, value });
    return value;
  }

  resolve(node: ParsedNode): ParsedNode {
    return this.targets.get(node) ?? node;
  }

  private tagged(node: ParsedNode, tag: string): unknown {
    const key = this.file.version === "ansible" ? ANSIBLE_TAGS.get(tag) : undefined;
    if (key && isScalar(node)) return { [key]: node.source };
    const written = tag.replace("tag:yaml.org,2002:", "!!");
    const hint = "put the whole value in quotes if it starts with !";
    return this.report(node, `YAML reads "${written}" as a tag, and tags are not supported`, hint);
  }

  private buildMap(map: YAMLMap.Parsed, depth: number): Record<string, unknown> {
    const result: Record<string, unknown> = {};
    const entries = new Map<string, Entry>();
    const written = new Map<string, ParsedNode>();
    for (const entry of map.items) {
      const key = this.keyOf(entry.key, depth);
      const value = this.build(entry.value, depth);
      if (key === undefined) continue;
      if (key === "<<" && isScalar(entry.key) && entry.key.type === "PLAIN") {
        this.merge(entry, value, result, entries);
        continue;
      }
      const first = written.get(key);
      if (first) {
        const hint = `it is first given on line ${this.file.locate(first.range[0]).line}; keep one`;
        this.report(entry.key, `duplicate key ${JSON.stringify(key)}`, hint);
      }
      written.set(key, entry.key);
      entries.set(key, entry);
      setOwn(result, key, value);
    }
    this.entries.set(map, entries);
    return result;
  }

  /** Keys stay as written: `on` and `1.30` are names here. */
  private keyOf(node: ParsedNode, depth: number): string | undefined {
    if (node.anchor || node.tag || isAlias(node)) this.build(node, depth);
    const key = this.resolve(node);
    if (isScalar(key)) return key.source;
    if (!isAlias(key)) this.report(node, "a key must be text", "quote a value that starts with {{ or [");
    return undefined;
  }

  private merge(entry: Entry, value: unknown, result: Record<string, unknown>, entries: Map<string, Entry>): void {
    const source = this.resolve(entry.value ?? entry.key);
    const nodes = isAlias(source) || isScalar(source) || isMap(source) ? [source] : source.items;
    const values: unknown[] = [value].flat();
    for (const [index, node] of nodes.entries()) {
      const merged = values[index];
      if (!isRecord(merged)) {
        this.report(entry.key, "<< merges only a map or a list of maps");
        return;
      }
      for (const [key, inherited] of this.entries.get(this.resolve(node)) ?? []) {
        if (entries.has(key)) continue;
        entries.set(key, inherited);
        setOwn(result, key, merged[key]);
      }
    }
  }

  /** Each alias gets a copy, so that changing one part of a value never changes another. */
  private copy(value: unknown, alias: ParsedNode, depth: number): unknown {
    this.file.aliasValues += typeof value === "string" ? 1 + Math.floor(value.length / 64) : 1;
    if (this.file.aliasValues > limits.aliasValues) {
      this.refuse(alias, `aliases expand to more than ${limits.aliasValues} values`);
    }
    if (depth > limits.nesting) this.refuse(alias, TOO_DEEP);
    if (Array.isArray(value)) return value.map((item) => this.copy(item, alias, depth + 1));
    if (!isRecord(value)) return value;
    const result: Record<string, unknown> = {};
    for (const key of Object.keys(value)) setOwn(result, key, this.copy(value[key], alias, depth + 1));
    return result;
  }

  private report(node: ParsedNode, message: string, hint?: string): null {
    this.file.problems.push({ message, at: this.file.locate(node.range[0]), hint });
    return null;
  }

  private refuse(node: ParsedNode, message: string): never {
    throw new InvalidInput({ message, at: this.file.locate(node.range[0]) });
  }
}
