import { hash } from "node:crypto";
import { Environment } from "@marcbachmann/cel-js";
import compare from "semver/functions/compare.js";
import parseVersion from "semver/functions/parse.js";
import coerce from "semver/functions/coerce.js";
import { stringify as toToml } from "smol-toml";
import { stringify } from "yaml";
import { hostPort, inSubnet } from "../../net/subnet.ts";
import { isRecord } from "../../source/values.ts";
import { parseYaml } from "../../source/yaml.ts";
import { fromCel, toCel, withHostNames } from "./values.ts";

const plain = (value: unknown) => withHostNames(fromCel(value));

function merge(base: unknown, over: unknown): unknown {
  if (!isRecord(over)) return over;
  const merged = new Map(isRecord(base) ? Object.entries(base) : []);
  for (const [key, value] of Object.entries(over)) {
    if (value === null) merged.delete(key);
    else if (value !== undefined) merged.set(key, merge(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

function version(text: string) {
  const parsed = parseVersion(text.trim()) ?? (/^v?\d+\.\d+$/.test(text) ? coerce(text) : null);
  if (!parsed) throw new Error(`${JSON.stringify(text)} is not a version`);
  return parsed;
}

function chunks(list: unknown[], size: bigint): unknown[][] {
  const length = Number(size);
  if (length < 1) throw new Error("a chunk holds at least one item");
  return Array.from({ length: Math.ceil(list.length / length) }, (_, at) => list.slice(at * length, (at + 1) * length));
}

const ascending = (a: string | bigint, b: string | bigint) => Number(a > b) - Number(a < b);

const FUNCTIONS = {
  // Quoted wherever YAML 1.1 would see another type, since that is how Kubernetes reads it.
  "toYaml(dyn): string": (value: unknown) =>
    stringify(plain(value), { compat: "yaml-1.1", lineWidth: 0, aliasDuplicateObjects: false }),
  "toJson(dyn): string": (value: unknown) => JSON.stringify(plain(value)),
  "toToml(dyn): string": (value: unknown) => toToml(plain(value)),
  "fromJson(string): dyn": (text: string) => fresh(JSON.parse(text)),
  "fromYaml(string): dyn": (text: string) => fresh(parseYaml(text, "fromYaml", { version: "1.1" })[0]?.value ?? null),
  "merge(dyn, dyn): dyn": (base: unknown, over: unknown) => toCel(merge(fromCel(base), fromCel(over))),
  "compareVersions(string, string): int": (a: string, b: string) => BigInt(compare(version(a), version(b))),
  "version(string): dyn": (text: string) => {
    const { major, minor, patch } = version(text);
    return toCel({ major, minor, patch });
  },
  "sha256(string): string": (text: string) => hash("sha256", text),
  "toBase64(string): string": (text: string) => Buffer.from(text).toString("base64"),
  "fromBase64(string): string": (text: string) => Buffer.from(text, "base64").toString(),
  "hostPort(string, dyn): string": hostPort,
  "inSubnet(string, string): bool": inSubnet,
  "toMap(list): dyn": (pairs: [string, unknown][]) => Object.fromEntries(pairs),
  "string.replace(string, string): string": (text: string, from: string, to: string) => text.split(from).join(to),
  "string.lines(): list<string>": (text: string) => text.split(/\r?\n/).filter((line) => line !== ""),
  "list.distinct(): list": (list: unknown[]) => [
    ...new Map(list.map((item) => [JSON.stringify(fromCel(item)), item])).values(),
  ],
  "list.flatten(): list": (list: unknown[]) => list.flat(),
  "list.sort(): list": (list: (string | bigint)[]) => list.toSorted(ascending),
  "list.slice(int, int): list": (list: unknown[], from: bigint, to: bigint) => list.slice(Number(from), Number(to)),
  "list.chunks(int): list": chunks,
  "map.keys(): list": (map: object) => Object.keys(map),
  "map.values(): list": (map: object) => Object.values(map),
};

/** Parsed text counts as built by the expression, so that what is parsed from a secret is secret. */
function fresh(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(fresh);
  if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, fresh(item)]));
  return toCel(value);
}

let environment: Environment | undefined;

export function celEnvironment(): Environment {
  if (environment) return environment;
  environment = new Environment({
    unlistedVariablesAreDyn: true,
    homogeneousAggregateLiterals: false,
    enableOptionalTypes: true,
  });
  for (const [signature, handler] of Object.entries(FUNCTIONS)) environment.registerFunction(signature, handler);
  return environment;
}
