import { z } from "zod";
import type { ReadContext } from "../action.ts";
import { Api } from "../kube/api.ts";
import { type KubeObject, objectName } from "../kube/object.ts";
import { matchesSelector } from "../kube/selector.ts";
import { conditionOf, controllerOf, specOf, statusOf } from "../readiness/fields.ts";
import { BUDGETS, NODE_LEASES, NODES, PODS } from "../readiness/kinds.ts";
import { expiredFor } from "../readiness/leases.ts";
import { isActive, mustLeave, nodeNameOf } from "../readiness/pods.ts";
import { type BudgetSpec, type BudgetStatus, isBudgeted, isWaived } from "../readiness/rules/budget.ts";

export const allowances = {
  bare_pods: z.boolean().default(false).describe("Evicts pods that no controller will make again"),
  empty_dirs: z.boolean().default(false).describe("Evicts pods whose emptyDir data is then lost"),
};

type Allowances = Record<keyof typeof allowances, boolean>;

export const podsOn = (node: string) => ({ ...PODS, fieldSelector: `spec.nodeName=${node}` });

/** What draining these nodes would evict. */
export async function podsToEvict(context: ReadContext, nodes: string[]): Promise<KubeObject[]> {
  const drained = new Set(nodes);
  return (await new Api(context).list(PODS)).filter((pod) => drained.has(nodeNameOf(pod)) && mustLeave(pod));
}

/** What evicting these pods would lose for good. */
export function losses(pods: KubeObject[], allowed: Allowances): string[] {
  return pods.filter(isActive).flatMap((pod) => {
    const { volumes = [] } = specOf<{ volumes: { emptyDir?: unknown }[] }>(pod);
    const isBare = !allowed.bare_pods && !controllerOf(pod);
    const hasData = !allowed.empty_dirs && volumes.some(({ emptyDir }) => emptyDir);
    return [
      ...(isBare ? [`${objectName(pod)} has no controller to make it again (allow with bare_pods)`] : []),
      ...(hasData ? [`${objectName(pod)} would lose its emptyDir data (allow with empty_dirs)`] : []),
    ];
  });
}

export class Budgets {
  readonly #byNamespace = new Map<string | undefined, KubeObject[]>();

  constructor(budgets: KubeObject[]) {
    for (const budget of budgets) {
      const neighbours = this.#byNamespace.get(budget.metadata.namespace) ?? [];
      neighbours.push(budget);
      this.#byNamespace.set(budget.metadata.namespace, neighbours);
    }
  }

  static async read(context: ReadContext): Promise<Budgets> {
    return new Budgets(await new Api(context).list(BUDGETS));
  }

  over({ metadata }: KubeObject): KubeObject[] {
    return (this.#byNamespace.get(metadata.namespace) ?? []).filter((budget) => {
      const { selector } = specOf<BudgetSpec>(budget);
      return selector && matchesSelector(selector, metadata.labels);
    });
  }

  /** Why no wait will let this pod be evicted; undefined if one may. */
  deadEnd(pod: KubeObject): string | undefined {
    const [budget, other] = this.over(pod);
    if (!budget || !isBudgeted(pod)) return undefined;
    const name = objectName(pod);
    if (other) return `${name} cannot be evicted: both ${objectName(budget)} and ${objectName(other)} select it`;
    if (isWaived(pod, budget)) return undefined;
    const { expectedPods = 0, desiredHealthy = 0 } = statusOf<BudgetStatus>(budget);
    if (expectedPods === 0 || desiredHealthy < expectedPods) return undefined;
    return `${objectName(budget)} never allows evicting ${name}: it needs ${desiredHealthy} healthy of ${expectedPods}`;
  }
}

/** Whether the node's kubelet has stopped reporting, and so will never confirm that a pod has ended. */
export async function isDead(context: ReadContext, name: string): Promise<boolean> {
  const api = new Api(context);
  const [node, [lease]] = await Promise.all([api.get({ ...NODES, name }), api.listIfServed({ ...NODE_LEASES, name })]);
  if (!node || conditionOf(node, "Ready")?.status === "Unknown") return true;
  return lease !== undefined && expiredFor(lease, context.kube.now()) !== undefined;
}

export const deadNodeHint = (node: string): string =>
  `the kubelet on ${node} is not reporting, so its pods cannot end (skip_dead goes on without them)`;
