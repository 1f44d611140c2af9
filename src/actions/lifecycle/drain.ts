import { z } from "zod";
import { defineAction, type ReadContext, type Undo } from "../../action.ts";
import { cordonNode, type LiftTime, liftTime, mayClaim, requireNode, uncordonUndo } from "../../drain/cordon.ts";
import { Eviction } from "../../drain/evict.ts";
import { allowances, Budgets, deadNodeHint, isDead, losses, podsOn } from "../../drain/obstacles.ts";
import { Refused } from "../../errors.ts";
import { Api } from "../../kube/api.ts";
import { type KubeObject, objectName } from "../../kube/object.ts";
import { counted } from "../../readiness/fields.ts";
import { isCordoned } from "../../readiness/nodes.ts";
import { mustLeave } from "../../readiness/pods.ts";

const options = z.strictObject({
  node: z.string().min(1),
  ...allowances,
  skip_dead: z.boolean().default(false).describe("Does not wait for evicted pods if the node's kubelet is down"),
  uncordon: liftTime,
});

type Options = z.infer<typeof options>;

const input = z.strictObject({ drain: z.union([z.string().min(1), options]).describe("The Node to empty") });

const optionsOf = (drain: string | Options) => (typeof drain === "string" ? options.parse({ node: drain }) : drain);

async function survey(context: ReadContext, wanted: Options) {
  const [all, budgets] = await Promise.all([new Api(context).list(podsOn(wanted.node)), Budgets.read(context)]);
  const pods = all.filter(mustLeave);
  const lost = losses(pods, wanted);
  if (lost.length > 0) throw new Refused(`${wanted.node} is not drained: ${lost.join("; ")}`);
  return { pods, budgets };
}

/** A drain that does not finish lifts the cordon that it made, but not one that it found. */
function undosFor(node: KubeObject, time: LiftTime): Undo[] {
  const { name } = node.metadata;
  if (!mayClaim(node, time)) return [];
  if (isCordoned(node)) return time === "never" ? [] : [uncordonUndo(name, time)];
  if (time !== "never") return [{ ...uncordonUndo(name, time), when: "always", afterwards: time }];
  return [{ ...uncordonUndo(name, "success"), title: `uncordon ${name} unless it is drained`, when: "failure" }];
}

export const drain = defineAction<z.infer<typeof input>>({
  name: "drain",
  input,
  needs: () => ["cluster"],
  timeout: 600_000,
  describe({ drain: given }) {
    const { node } = optionsOf(given);
    return { summary: `drain ${node}`, disruptions: [{ kind: "drain", target: node }] };
  },

  async inspect({ drain: given }, context) {
    const wanted = optionsOf(given);
    const [node, { pods, budgets }, dead] = await Promise.all([
      requireNode(context, wanted.node),
      survey(context, wanted),
      isDead(context, wanted.node),
    ]);
    const undos = undosFor(node, wanted.uncordon);
    const skipped = dead && wanted.skip_dead && pods.every(({ metadata }) => metadata.deletionTimestamp);
    if ((pods.length === 0 || skipped) && isCordoned(node) && undos.length === 0) {
      return { state: "right", note: "it is cordoned and empty", result: { outputs: { evicted: [] } } };
    }
    const blockers = pods.flatMap((pod) => budgets.deadEnd(pod) ?? []);
    if (dead && !wanted.skip_dead && pods.length > 0) blockers.push(deadNodeHint(wanted.node));
    const summary = `drain ${wanted.node} of ${counted(pods.length, "pod")}`;
    const detail = pods.map(objectName).join("\n") || undefined;
    return { state: "change", change: { summary, detail, blockers, undos }, data: undefined };
  },

  async apply({ drain: given }, _data, context) {
    const wanted = optionsOf(given);
    await cordonNode(context, wanted.node, wanted.uncordon === "never" ? "success" : wanted.uncordon);
    // Pods may have arrived up to the cordon.
    const { pods, budgets } = await survey(context, wanted);
    await new Eviction(context, wanted.node, pods, budgets).finish(wanted.skip_dead);
    if (wanted.uncordon === "never") await cordonNode(context, wanted.node, "never");
    return { outputs: { evicted: pods.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`) } };
  },
});
