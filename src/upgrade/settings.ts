import { isDeepStrictEqual } from "node:util";
import { stringify } from "yaml";
import type { ReadContext } from "../action.ts";
import { parseDuration } from "../duration.ts";
import { Refused } from "../errors.ts";
import { Api } from "../kube/api.ts";
import type { KubeObject } from "../kube/object.ts";
import { isRecord } from "../source/values.ts";
import { parseYaml } from "../source/yaml.ts";
import type { Target } from "./target.ts";

export type Fields = Record<string, unknown>;

/** Where the cluster keeps each part of the settings. */
export const STORES = {
  cluster: { name: "kubeadm-config", key: "ClusterConfiguration" },
  kubelet: { name: "kubelet-config", key: "kubelet" },
  kube_proxy: { name: "kube-proxy", key: "config.conf" },
};

export type Part = keyof typeof STORES;

export const SYSTEM_MAPS = { apiVersion: "v1", kind: "ConfigMap", namespace: "kube-system" };

export function parseFields(text: string, file: string): Fields {
  const value = parseYaml(text, file, { version: "1.1" })[0]?.value;
  return isRecord(value) ? value : {};
}

export const formatFields = (fields: Fields): string =>
  stringify(fields, { compat: "yaml-1.1", lineWidth: 0, indentSeq: false, aliasDuplicateObjects: false });

export const fieldAt = (value: unknown, path: string): unknown =>
  path.split(".").reduce((inner, key) => (isRecord(inner) ? inner[key] : undefined), value);

const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const namesAt = (value: unknown, path: string): string[] => asList(fieldAt(value, path)).map(String);

/** Lists that several hands add to. */
const SHARED_LISTS = new Set(["extraArgs", "extraEnvs", "extraVolumes", "certSANs"]);

const identityOf = (item: unknown) => (isRecord(item) ? item.name : item);

/** Entries keep their places. One that was given before and is not now goes, as does one whose value is null. */
function overlayList(live: unknown[], given: unknown[], before: unknown[]): unknown[] {
  const entriesOf = (name: unknown, list: unknown[]) => list.filter((item) => identityOf(item) === name);
  return [...new Set([...live, ...given].map(identityOf))].flatMap((name) => {
    const [old, wanted] = [entriesOf(name, live), entriesOf(name, given)];
    if (wanted.length === 0) return entriesOf(name, before).length > 0 ? [] : old;
    return wanted
      .filter((item) => fieldAt(item, "value") !== null)
      .map((item, index) => overlay(old[index], item, undefined));
  });
}

/** `given` laid deeply over `live`; `before` is what was given last time. What is not given stays, and null removes. */
export function overlay<T>(live: T, given: unknown, before?: unknown): T {
  if (typeof live === "string" && typeof given === "string") {
    // kubeadm stores 5m as 5m0s.
    const length = parseDuration(live);
    return length !== undefined && length === parseDuration(given) ? live : (given as T);
  }
  if (!isRecord(given)) return given as T;
  const result = new Map(isRecord(live) ? Object.entries(live) : []);
  for (const [key, value] of Object.entries(given)) {
    const [old, last] = [result.get(key), isRecord(before) ? before[key] : undefined];
    const isShared = SHARED_LISTS.has(key) && Array.isArray(value);
    if (value === null) result.delete(key);
    else if (value === undefined) continue;
    else result.set(key, isShared ? overlayList(asList(old), value, asList(last)) : overlay(old, value, last));
  }
  return Object.fromEntries(result) as T;
}

export interface Stored {
  object: KubeObject;
  live: Fields;
  wanted: Fields;
  differs: boolean;
}

/** Other tools name clusters differently, and cloud load balancers are named after it, so it is never changed. */
const withoutName = ({ clusterName: _name, ...rest }: Fields) => rest;

const dataOf = (object: KubeObject | undefined, key: string) =>
  parseFields((object?.data as Record<string, string> | undefined)?.[key] ?? "", `${object?.metadata.name}/${key}`);

/** Undefined if the cluster keeps no such part, as one without kube-proxy does not. */
export async function readStored(context: ReadContext, part: Part, to: Target): Promise<Stored | undefined> {
  const api = new Api(context);
  const [object, record] = await Promise.all([
    api.get({ ...SYSTEM_MAPS, name: STORES[part].name }),
    api.get({ ...SYSTEM_MAPS, name: "keelhaul-settings" }),
  ]);
  if (!object) return undefined;
  const live = dataOf(object, STORES[part].key);
  const wanted = overlay(live, withoutName(to[part]), dataOf(record, part));
  return { object, live, wanted, differs: !isDeepStrictEqual(live, wanted) };
}

export async function readClusterSettings(context: ReadContext, to: Target): Promise<Stored> {
  const stored = await readStored(context, "cluster", to);
  if (!stored) throw new Refused("kube-system has no ConfigMap kubeadm-config: only kubeadm's clusters are upgraded");
  return stored;
}
