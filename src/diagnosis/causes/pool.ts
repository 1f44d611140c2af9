import type { KubeObject } from "../../kube/object.ts";
import { conditionIs, describeCondition, namesOf, oneLine, statusOf } from "../../readiness/fields.ts";
import { CLUSTER_VERSIONS, NODES, POOLS } from "../../readiness/kinds.ts";
import { daemonNote, isPaused, nodesOf } from "../../readiness/rules/machine-config-pool.ts";
import { command, kubectl, patch } from "../commands.ts";
import type { Cause } from "../lead.ts";

/** A pause is a fault only while it holds something back. */
export const pausedPool: Cause = (scene) => {
  const isUpgrading = scene
    .all(CLUSTER_VERSIONS)
    .some((version) => statusOf<{ history: { state: string }[] }>(version).history?.[0]?.state === "Partial");
  return scene.all(POOLS).flatMap((pool) => {
    const hasChange = scene.verdict(pool).verdict === "failed";
    if (!isPaused(pool) || !(hasChange || isUpgrading)) return [];
    return {
      cause: "paused-pool",
      key: pool.metadata.name,
      subjects: [pool],
      root: true,
      tell: () => ({
        summary: `MachineConfigPool ${pool.metadata.name} is paused, so its nodes ${hasChange ? "do not get the change that is waiting" : "will not get the upgrade that is under way"}.`,
        chain: ["spec.paused is true"],
        evidence: ["It may be paused on purpose. Its nodes reboot one after another once it is unpaused."],
        fix: patch(pool, { spec: { paused: false } }),
      }),
    };
  });
};

/** For a node whose files were changed by hand. The daemon then writes them again, and reboots it. */
function reapply(nodes: KubeObject[]): string | undefined {
  const drifted = nodes.find((node) =>
    /unexpected on-disk state|(content|mode) mismatch/.test(daemonNote(node, "reason") ?? ""),
  );
  return (
    drifted &&
    command("oc", "debug", `node/${drifted.metadata.name}`, "--", "touch", "/host/run/machine-config-daemon-force")
  );
}

export const degradedPool: Cause = (scene) =>
  scene.unready(POOLS).flatMap((pool) => {
    const [condition] = ["RenderDegraded", "NodeDegraded", "Degraded"].flatMap(
      (type) => conditionIs(pool, type, "True") ?? [],
    );
    if (!condition) return [];
    return {
      cause: "degraded-pool",
      key: pool.metadata.name,
      subjects: [pool],
      root: true,
      tell() {
        const nodes = nodesOf(pool, scene.objects).filter((node) =>
          /Degraded|Unreconcilable/.test(daemonNote(node, "state") ?? ""),
        );
        const reasons = nodes.map((node) => `${node.metadata.name}: ${oneLine(daemonNote(node, "reason") ?? "")}`);
        const isDrain = /failed to drain/.test([condition.message, ...reasons].join());
        const failure = isDrain ? "cannot be drained" : "cannot apply the new configuration";
        const why =
          condition.type === "RenderDegraded"
            ? "its MachineConfigs cannot be rendered"
            : `${namesOf(nodes) || "a node"} ${failure}`;
        return {
          summary: `MachineConfigPool ${pool.metadata.name} is degraded: ${why}.`,
          chain: [why],
          evidence: [
            describeCondition(condition),
            ...reasons.slice(0, 3),
            ...(isDrain ? ["A PodDisruptionBudget with no room is the usual reason: oc get pdb -A"] : []),
          ],
          fix: isDrain
            ? "oc -n NAMESPACE edit poddisruptionbudget/BUDGET"
            : (reapply(nodes) ?? "oc edit machineconfig/MACHINECONFIG"),
        };
      },
    };
  });

/** A pool reboots its nodes, so this is told last, and with no advice to restart anything. */
export const updatingNode: Cause = (scene) =>
  scene
    .unready(NODES)
    .filter((node) => daemonNote(node, "state") === "Working")
    .map((node) => ({
      cause: "node-updating",
      key: "",
      subjects: [node],
      tell: (nodes) => ({
        summary: `${namesOf(nodes)} has not come back yet from its pool's update.`,
        chain: ["the machine config daemon is Working on it, which includes a reboot"],
        evidence: [`If this lasts, look at the machine's console, and at ${kubectl("describe", node)}`],
        fix: command("keelhaul", "wait", `Node/${node.metadata.name}`, "--timeout", "30m"),
      }),
    }));
