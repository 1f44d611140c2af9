import { type KubeObject, objectName } from "../../kube/object.ts";
import { namesOf, specOf, statusOf } from "../../readiness/fields.ts";
import { BUDGETS, beside, NODES, PODS, POOLS } from "../../readiness/kinds.ts";
import { isCordoned } from "../../readiness/nodes.ts";
import { mustLeave, nodeNameOf } from "../../readiness/pods.ts";
import { type BudgetSpec, type BudgetStatus, isBudgeted, isWaived } from "../../readiness/rules/budget.ts";
import { nodesOf } from "../../readiness/rules/machine-config-pool.ts";
import { selectorOf, wantedReplicas } from "../../readiness/workloads.ts";
import { kubectl } from "../commands.ts";
import type { Cause } from "../lead.ts";
import { workloadOf } from "../owners.ts";

/** A budget with no room is an everyday thing. It is a fault once one of its pods has to leave a cordoned node. */
export const blockingBudget: Cause = (scene) =>
  scene.all(BUDGETS).flatMap((budget) => {
    const { disruptionsAllowed, currentHealthy = 0, desiredHealthy = 0 } = statusOf<BudgetStatus>(budget);
    if (disruptionsAllowed !== 0 || !specOf<BudgetSpec>(budget).selector) return [];
    const nodeOf = (pod: KubeObject) => scene.find(NODES, undefined, nodeNameOf(pod)) ?? [];
    const covered = scene.objects.held({ ...beside(budget, PODS), selector: selectorOf(budget) });
    const isHeld = (pod: KubeObject) => mustLeave(pod) && isBudgeted(pod) && !isWaived(pod, budget);
    const pods = covered.filter((pod) => isHeld(pod) && [nodeOf(pod)].flat().some(isCordoned));
    const [pod] = pods;
    if (!pod) return [];
    const nodes = [...new Set(pods.flatMap(nodeOf))];
    const pools = scene.unready(POOLS).filter((pool) => {
      const members = scene.remember(`members ${pool.metadata.name}`, () => new Set(nodesOf(pool, scene.objects)));
      return nodes.some((node) => members.has(node));
    });
    return {
      cause: "blocking-budget",
      key: objectName(budget),
      subjects: [...pools, budget, ...pods, ...nodes],
      root: true,
      tell() {
        const workload = workloadOf(pod, scene);
        const canScale = ["Deployment", "StatefulSet"].includes(workload.kind) && currentHealthy >= desiredHealthy;
        const { minAvailable } = specOf<BudgetSpec>(budget);
        return {
          summary: `${objectName(budget)} allows no disruption, which blocks the drain of ${namesOf(nodes)}.`,
          chain: [
            `${namesOf(nodes)} is cordoned, and ${namesOf(pods)} cannot be evicted from it`,
            `${objectName(budget)} needs ${desiredHealthy} healthy, and has ${currentHealthy}`,
          ],
          evidence: [],
          // One more replica makes room only under a fixed minimum.
          fix:
            canScale && typeof minAvailable === "number"
              ? kubectl("scale", workload, `--replicas=${wantedReplicas(workload) + 1}`)
              : kubectl("edit", budget),
        };
      },
    };
  });
