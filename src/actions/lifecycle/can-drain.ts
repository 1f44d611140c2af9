import { z } from "zod";
import { defineAction } from "../../action.ts";
import { allowances, Budgets, losses, podsToEvict } from "../../drain/obstacles.ts";
import { Refused } from "../../errors.ts";
import { counted, some } from "../../readiness/fields.ts";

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
    if (wanted.nodes.length === 0) return { state: "right" };
    const [pods, budgets] = await Promise.all([podsToEvict(context, wanted.nodes), Budgets.read(context)]);
    const deadEnds = wanted.strict_budgets ? [] : pods.flatMap((pod) => budgets.deadEnd(pod) ?? []);
    const obstacles = [...deadEnds, ...losses(pods, wanted)];
    if (obstacles.length > 0) throw new Refused(`not every node can be drained: ${some(obstacles, 20)}`);
    return { state: "right" };
  },
});
