import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { within } from "../../async.ts";
import { Eviction } from "../../drain/evict.ts";
import { allowances, Budgets, losses, podsToEvict } from "../../drain/obstacles.ts";
import { duration } from "../../duration.ts";
import { StepFailed } from "../../errors.ts";
import { type KubeObject, objectName } from "../../kube/object.ts";
import { isTimeout } from "../../poll.ts";
import { counted, some } from "../../readiness/fields.ts";
import { isActive, nodeNameOf } from "../../readiness/pods.ts";
import { disrupting } from "./survey.ts";

const options = z.strictObject({
  nodes: z.array(z.string().min(1)),
  ...allowances,
  patience: duration.prefault("1m").describe("How long the pods get to leave"),
});

type Options = z.infer<typeof options>;

function noteStayers(left: KubeObject[], context: ReadContext): void {
  const pods = left.filter(isActive);
  if (pods.length === 0) return;
  const text = `${counted(pods.length, "pod")} will stop with their nodes, being held by a budget, or having local data or no controller: ${some(pods.map(objectName), 10)}`;
  context.note({ kind: "info", text });
}

/** With every node cordoned no evicted pod is replaced, so budgets run out and a whole drain could never end. */
export const evacuate = defineAction<{ evacuate: Options }, { pods: KubeObject[]; budgets: Budgets }>({
  name: "evacuate",
  input: z.strictObject({ evacuate: options.describe("Evicts what can go from nodes that are about to stop") }),
  needs: () => ["cluster"],
  timeout: 30 * 60_000,
  describe: ({ evacuate: { nodes } }) => ({
    summary: `evict what can go from ${counted(nodes.length, "node")}`,
    disruptions: disrupting("drain", nodes),
  }),
  async inspect({ evacuate: wanted }, context) {
    const [all, budgets] = await Promise.all([podsToEvict(context, wanted.nodes), Budgets.read(context)]);
    const pods = all.filter((pod) => !budgets.deadEnd(pod) && losses([pod], wanted).length === 0);
    if (pods.length > 0) {
      return { state: "change", change: { detail: pods.map(objectName).join("\n") }, data: { pods, budgets } };
    }
    noteStayers(all, context);
    return { state: "right" };
  },
  async apply({ evacuate: wanted }, { pods, budgets }, context) {
    const evict = (signal: AbortSignal) => {
      const limited: ReadContext = Object.create(context, { signal: { value: signal } });
      const byNode = new Map<string, KubeObject[]>(pods.map((pod) => [nodeNameOf(pod), []]));
      for (const pod of pods) byNode.get(nodeNameOf(pod))?.push(pod);
      return Promise.all([...byNode].map(([node, own]) => new Eviction(limited, node, own, budgets).finish(true)));
    };
    await within(wanted.patience, evict, context.signal).catch((error: unknown) => {
      const ranOut = isTimeout(error) || (error instanceof StepFailed && error.detail.reason === "timeout");
      if (context.signal.aborted || !ranOut) throw error;
    });
    noteStayers(await podsToEvict(context, wanted.nodes), context);
  },
});
