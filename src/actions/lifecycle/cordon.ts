import { z } from "zod";
import { defineAction } from "../../action.ts";
import { cordonNode, liftTime, mayClaim, ownCordon, requireNode, uncordonUndo } from "../../drain/cordon.ts";

const options = z.strictObject({ node: z.string().min(1), uncordon: liftTime });

const input = z.strictObject({
  cordon: z.union([z.string().min(1), options]).describe("The Node that is to take no new pods"),
});

const optionsOf = ({ cordon }: z.infer<typeof input>) =>
  typeof cordon === "string" ? options.parse({ node: cordon }) : cordon;

export const cordon = defineAction<z.infer<typeof input>>({
  name: "cordon",
  input,
  needs: () => ["cluster"],
  describe: (given) => ({ summary: `cordon ${optionsOf(given).node}` }),
  async inspect(given, context) {
    const { node: name, uncordon: time } = optionsOf(given);
    const node = await requireNode(context, name);
    if (!mayClaim(node, time) || ownCordon(node) === "never") return { state: "right", note: "it is cordoned already" };
    const undos = time === "never" ? [] : [uncordonUndo(name, time)];
    return { state: "change", change: { undos }, data: undefined };
  },
  apply(given, _data, context) {
    const { node, uncordon: time } = optionsOf(given);
    return cordonNode(context, node, time);
  },
});
