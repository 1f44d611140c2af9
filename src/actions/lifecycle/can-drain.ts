import { z } from "zod";
import { defineAction } from "../../action.ts";
import { allowances, Budgets, losses, mustLeave, POD } from "../../drain/obstacles.ts";
import { Refused } from "../../errors.ts";
import { Api } from "../../kube/api.ts";
import { counted, some, specOf } from "../../readiness/fields.ts";
import type { PodSpec } from "../../readiness/pods.ts";

const input = z.strictObject({
  can_drain: z
    .strictObject({
      nodes: z.array(z.string().min(1)),
      ...allowances,
      strict_budgets: z.boolean().default(false).describe("Goes on although a budget allows no eviction"),
    })
    .describe("Refuses if one of these Nodes could not be drained"),
});

export const canDrain = defineAction<z.infer<typeof input>>({
  name: "can_drain",
  input,
  needs: () => ["cluster"],
  describe: ({ can_drain: { nodes } }) => ({ summary: `check that ${counted(nodes.length, "node")} can be drained` }),
  async inspect({ can_drain: wanted }, context) {
    const nodes = new Set(wanted.nodes);
    if (nodes.size === 0) return { state: "right" };
    const [all, budgets] = await Promise.all([new Api(context).list(POD), Budgets.read(context)]);
    const pods = all.filter((pod) => nodes.has(specOf<PodSpec>(pod).nodeName ?? "") && mustLeave(pod));
    const deadEnds = wanted.strict_budgets ? [] : pods.flatMap((pod) => budgets.deadEnd(pod) ?? []);
    const obstacles = [...deadEnds, ...losses(pods, wanted)];
    if (obstacles.length > 0) throw new Refused(`not every node can be drained: ${some(obstacles, 20)}`);
    return { state: "right" };
  },
});
