import { z } from "zod";
import { defineAction } from "../../action.ts";
import { mapFew } from "../../async.ts";
import { isLiftable, LIFT_TIMES, liftCordon } from "../../drain/cordon.ts";
import { Api } from "../../kube/api.ts";
import { some } from "../../readiness/fields.ts";
import { NODES } from "../../readiness/kinds.ts";
import { isCordoned } from "../../readiness/nodes.ts";

const options = z
  .strictObject({
    node: z.string().min(1).optional().describe("Without it, every Node"),
    own: z
      .enum([...LIFT_TIMES, "any"])
      .optional()
      .describe("Only the cordons that were made with this `uncordon`"),
  })
  .refine(({ node, own }) => node ?? own, "give node or own");

const input = z.strictObject({
  uncordon: z.union([z.string().min(1), options]).describe("Lifts cordons that keelhaul made, and no others"),
});

function optionsOf({ uncordon }: z.infer<typeof input>) {
  const { node, own = "any" } = typeof uncordon === "string" ? options.parse({ node: uncordon }) : uncordon;
  return { node, own };
}

export const uncordon = defineAction<z.infer<typeof input>, string[]>({
  name: "uncordon",
  input,
  needs: () => ["cluster"],
  describe(given) {
    const { node, own } = optionsOf(given);
    return {
      summary: `uncordon ${node ?? `the nodes that keelhaul ${own === "later" ? "left for later" : "cordoned"}`}`,
    };
  },
  async inspect(given, context) {
    const { node: name, own } = optionsOf(given);
    const selection = name ? { name } : { fieldSelector: "spec.unschedulable=true" };
    const nodes = await new Api(context).list({ ...NODES, ...selection }, { managedFields: true });
    const names = nodes.filter((node) => isLiftable(node, own)).map(({ metadata }) => metadata.name);
    if (names.length > 0) return { state: "change", change: { summary: `uncordon ${some(names)}` }, data: names };
    const others = nodes.filter(isCordoned).map(({ metadata }) => metadata.name);
    const note = others.length > 0 ? `the cordon on ${some(others)} is not this step's to lift` : undefined;
    return { state: "right", note, result: { outputs: { uncordoned: [] } } };
  },
  async apply(given, names, context) {
    await mapFew(names, (name) => liftCordon(context, name, optionsOf(given).own));
    return { outputs: { uncordoned: names } };
  },
});
