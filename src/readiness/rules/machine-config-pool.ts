import type { KubeObject } from "../../kube/object.ts";
import { formatSelector, type LabelSelector, matchesSelector } from "../../kube/selector.ts";
import { counted, namesOf, some, specOf, statusOf } from "../fields.ts";
import { staleness } from "../freshness.ts";
import { MACHINE_CONFIGS, NODES, POOLS } from "../kinds.ts";
import { missingFromRender } from "../machine-configs.ts";
import { awaiting, failed, heldBy, pending, type Rule, ready } from "../rule.ts";
import type { Query, Surroundings, Verdict } from "../types.ts";

interface Configuration {
  name?: string;
  source?: { name: string }[];
}

export interface PoolSpec {
  paused: boolean;
  configuration: Configuration;
  machineConfigSelector: LabelSelector;
  nodeSelector: LabelSelector;
}

interface PoolStatus {
  configuration: Configuration;
  machineCount: number;
  updatedMachineCount: number;
  readyMachineCount: number;
  unavailableMachineCount: number;
}

export const POOL_QUERIES = [POOLS, MACHINE_CONFIGS, NODES];

export const isPaused = (pool: KubeObject): boolean => specOf<PoolSpec>(pool).paused === true;

/** What the machine config daemon has noted on its node. */
export function daemonNote({ metadata }: KubeObject, name: "state" | "reason" | "currentConfig"): string | undefined {
  return metadata.annotations?.[`machineconfiguration.openshift.io/${name}`];
}

export function sourcesOf(pool: KubeObject): string[] {
  return (specOf<PoolSpec>(pool).configuration?.source ?? []).map(({ name }) => name);
}

/** To the machine config operator, an empty selector selects nothing. */
export function selects(selector: LabelSelector | undefined, object: KubeObject): boolean {
  return formatSelector(selector ?? {}) !== "" && matchesSelector(selector ?? {}, object.metadata.labels);
}

function selected(kind: Query, selector: LabelSelector | undefined, around: Surroundings): readonly KubeObject[] {
  const text = formatSelector(selector ?? {});
  return (text && around.list({ ...kind, selector: text })) || [];
}

/** A node that several pools select belongs to master, else to the custom pool, else to worker. */
export function nodesOf(pool: KubeObject, around: Surroundings): KubeObject[] {
  const rank = ({ metadata }: KubeObject) => (metadata.name === "master" ? 2 : metadata.name === "worker" ? 0 : 1);
  const stronger = (around.list(POOLS) ?? []).filter((other) => rank(other) > rank(pool));
  return selected(NODES, specOf<PoolSpec>(pool).nodeSelector, around).filter(
    (node) => !stronger.some((other) => selects(specOf<PoolSpec>(other).nodeSelector, node)),
  );
}

/** For some seconds after a MachineConfig changes, the pool still shows the old render as Updated. */
function unrendered(pool: KubeObject, around: Surroundings): string | undefined {
  const { configuration, machineConfigSelector } = specOf<PoolSpec>(pool);
  if (!configuration?.name) return "it has no render yet";
  const wanted = selected(MACHINE_CONFIGS, machineConfigSelector, around);
  const sources = sourcesOf(pool);
  const added = wanted.filter(({ metadata }) => !sources.includes(metadata.name));
  if (added.length > 0) return `its render does not include ${namesOf(added)} yet`;
  const [render] = around.list({ ...MACHINE_CONFIGS, name: configuration.name }) ?? [];
  if (!render || wanted.length === 0) return undefined;
  const removed = sources.filter((name) => !wanted.some(({ metadata }) => metadata.name === name));
  if (removed.length > 0) return `its render still includes ${some(removed)}`;
  const missing = missingFromRender(render, wanted);
  return missing && `its render does not have the latest ${missing} yet`;
}

function notRolledOut(pool: KubeObject, around: Surroundings): string | undefined {
  const render = specOf<PoolSpec>(pool).configuration?.name;
  const { configuration, machineCount = 0, updatedMachineCount = 0 } = statusOf<PoolStatus>(pool);
  if (updatedMachineCount < machineCount) {
    return `${updatedMachineCount} of ${counted(machineCount, "machine")} updated to ${render}`;
  }
  if (configuration?.name !== render) return `its machines have ${configuration?.name ?? "no render"}, not ${render}`;
  const behind = nodesOf(pool, around).filter((node) => (daemonNote(node, "currentConfig") ?? render) !== render);
  return behind.length > 0 ? `${render} has not reached ${namesOf(behind)}` : undefined;
}

export const machineConfigPool: Rule = {
  observesGeneration: true,
  related: () => POOL_QUERIES,
  judge(object, around) {
    const change = unrendered(object, around) ?? notRolledOut(object, around);
    if (change && isPaused(object)) return failed(`paused, with a change waiting: ${change}`);
    const degraded = heldBy(object, "RenderDegraded", "NodeDegraded", "Degraded");
    if (change) return pending(degraded ? `${change}; ${degraded.reason}` : change);
    const { machineCount = 0, readyMachineCount = 0, unavailableMachineCount = 0 } = statusOf<PoolStatus>(object);
    const machines = counted(machineCount, "machine");
    if (readyMachineCount < machineCount || unavailableMachineCount > 0) {
      return pending(`${readyMachineCount} of ${machines} ready, ${unavailableMachineCount} unavailable`);
    }
    return degraded ?? awaiting(object, "Updated") ?? ready(`${machines} updated${isPaused(object) ? "; paused" : ""}`);
  },
};

/** The whole verdict on a pool, for the kinds that wait on pools. */
export function judgePool(pool: KubeObject, around: Surroundings): Verdict {
  const stale = staleness(pool, machineConfigPool, around);
  return stale ? pending(stale) : machineConfigPool.judge(pool, around);
}

/** The verdict on the first of these pools that is not ready, a failed one before the others. */
export function heldByPools(pools: readonly KubeObject[], around: Surroundings): Verdict | undefined {
  const verdicts = pools.map((pool) => {
    const { verdict, reason } = judgePool(pool, around);
    return { verdict, reason: `pool ${pool.metadata.name}: ${reason}` };
  });
  return verdicts.find(({ verdict }) => verdict === "failed") ?? verdicts.find(({ verdict }) => verdict !== "ready");
}
