import { unescape } from "node:querystring";
import type { KubeObject } from "../../kube/object.ts";
import type { LabelSelector } from "../../kube/selector.ts";
import { type Condition, conditionsOf, describeCondition, namesOf, specOf } from "../fields.ts";
import { MACHINE_CONFIGS, POOLS } from "../kinds.ts";
import { contentsOf } from "../machine-configs.ts";
import { failed, pending, type Rule, ready } from "../rule.ts";
import type { Surroundings } from "../types.ts";
import { heldByPools, POOL_QUERIES, selects, sourcesOf } from "./machine-config-pool.ts";

interface KubeletConfigSpec {
  machineConfigPoolSelector: LabelSelector;
  kubeletConfig: Record<string, unknown>;
}

export const SUFFIX_ANNOTATION = "machineconfiguration.openshift.io/mc-name-suffix";

/** The operator appends a condition for each outcome, so the last one counts. */
function outcomeOf(object: KubeObject): Condition | undefined {
  return conditionsOf(object).findLast(({ type }) => ["Success", "Failure", "Accepted"].includes(type));
}

/** A Failure is one whatever its status: the operator writes it with status False. */
export function failureOf(object: KubeObject): Condition | undefined {
  const outcome = outcomeOf(object);
  return outcome?.type === "Failure" || outcome?.status === "False" ? outcome : undefined;
}

/** The suffix annotation, if it is not a number. */
export function badSuffix({ metadata }: KubeObject): string | undefined {
  const suffix = metadata.annotations?.[SUFFIX_ANNOTATION] ?? "";
  return /^\d*$/.test(suffix) ? undefined : suffix;
}

/** It was refused for another KubeletConfig's bad suffix. */
export const failedOnSuffix = (object: KubeObject): boolean =>
  /error converting|Atoi/.test(failureOf(object)?.message ?? "");

export const generatedName = (pool: KubeObject, suffix = ""): string =>
  `99-${pool.metadata.name}-generated-kubelet${suffix && `-${suffix}`}`;

export const KUBELET_FILE = "/etc/kubernetes/kubelet.conf";

export function poolsOf(object: KubeObject, around: Surroundings): KubeObject[] | undefined {
  const { machineConfigPoolSelector } = specOf<KubeletConfigSpec>(object);
  return around.list(POOLS)?.filter((pool) => selects(machineConfigPoolSelector, pool));
}

/** The names that the operator may have given this config's MachineConfig for a pool, likeliest first. */
export function generatedNames({ metadata }: KubeObject, pool: KubeObject): string[] {
  const base = generatedName(pool);
  const suffix = metadata.annotations?.[SUFFIX_ANNOTATION];
  const named = generatedName(pool, suffix);
  const recorded = (metadata.finalizers ?? []).filter((name) => name.startsWith(base));
  return suffix === undefined ? [...recorded, named] : [named, ...recorded];
}

/** Older operators record no generation, so a Success may be an earlier spec's. A number or flag that differs shows it. */
function outdatedSetting(object: KubeObject, generated: KubeObject): string | undefined {
  const [, format, data] = /^data:([^,]*),(.*)$/s.exec(contentsOf(generated).get(KUBELET_FILE) ?? "") ?? [];
  if (!data) return undefined;
  const text = format?.endsWith("base64") ? Buffer.from(data, "base64").toString() : unescape(data);
  const settings = text.startsWith("{") ? /"(\w+)": ?([\w.-]+)/g : /^(\w+): ([\w.-]+)$/gm;
  const written = new Set([...text.matchAll(settings)].map(([, key, value]) => `${key}=${value}`));
  if (written.size === 0) return undefined;
  // Zero and false are left out of the file.
  const comparable = Object.entries(specOf<KubeletConfigSpec>(object).kubeletConfig ?? {}).filter(
    ([, value]) => value === true || (typeof value === "number" && value !== 0),
  );
  return comparable.find(([key, value]) => text.includes(key) && !written.has(`${key}=${String(value)}`))?.[0];
}

function notInRender(object: KubeObject, pool: KubeObject, around: Surroundings): string | undefined {
  const names = generatedNames(object, pool);
  const name = names.find((candidate) => sourcesOf(pool).includes(candidate));
  if (!name) return `the render of pool ${pool.metadata.name} does not include ${names[0]} yet`;
  const [generated] = around.list({ ...MACHINE_CONFIGS, name }) ?? [];
  const setting = generated && outdatedSetting(object, generated);
  return setting && `${name} does not have the latest ${setting} yet`;
}

export const kubeletConfig: Rule = {
  related: () => POOL_QUERIES,
  judge(object, around) {
    const failure = failureOf(object);
    if (failure) return failed(describeCondition(failure));
    if (outcomeOf(object)?.status !== "True") return pending("the machine config operator has not accepted it yet");
    const pools = poolsOf(object, around);
    if (!pools) return ready("accepted");
    if (pools.length === 0) return pending("it selects no pool");
    const held = heldByPools(pools, around);
    if (held) return held;
    const missing = pools.map((pool) => notInRender(object, pool, around)).find(Boolean);
    return missing ? pending(missing) : ready(`rolled out to ${namesOf(pools)}`);
  },
};
