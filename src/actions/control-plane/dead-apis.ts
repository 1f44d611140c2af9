import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { type DeadApi, deadAmong, listAggregated } from "../../control-plane/aggregated-apis.ts";
import { isSteady, readLease } from "../../control-plane/leader.ts";
import { duration } from "../../duration.ts";
import { Pending, pending, poll } from "../../poll.ts";
import { backendOf } from "../../readiness/rules/api-service.ts";
import { read } from "./shared.ts";

/** After a cold start a controller manager that is well takes about half of this to lead. */
const START_TIME = 40_000;

type Standing = "works" | "deadlocked" | "leaderless" | "unclear";

async function controllerManager(context: ReadContext): Promise<Standing> {
  const { kube, signal } = context;
  const lease = await readLease(context, "kube-controller-manager");
  if (lease && isSteady(lease, kube.now())) return "works";
  const [{ diagnose }, { gatherEvidence }] = await Promise.all([
    import("../../diagnosis/index.ts"),
    import("../../gate/evidence.ts"),
  ]);
  const causes = diagnose(await gatherEvidence({ kube, signal })).map(({ cause }) => cause);
  if (causes.includes("discovery-deadlock")) return "deadlocked";
  if (causes.includes("no-controller-manager")) return "leaderless";
  return lease ? "unclear" : "works";
}

const outputsOf = (dead: DeadApi[], blocking: boolean) => ({
  blocking,
  dead: dead.map(({ object, reason }) => {
    const { namespace, name } = backendOf(object) ?? {};
    return { name: object.metadata.name, service: { namespace, name }, reason };
  }),
});

export const deadApis = defineAction({
  name: "dead_apis",
  input: z.strictObject({
    dead_apis: z.strictObject({
      patience: duration.prefault("0s").describe("How long those that block nothing get to come up"),
    }),
  }),
  needs: () => ["cluster"],
  describe: () => ({ summary: "ask each aggregated API for its discovery" }),
  async inspect({ dead_apis: { patience } }, context) {
    const began = Date.now();
    const isPast = (time: number) => Date.now() - began >= time;
    // One that is backing off for another reason would die of them next. With its hosts at hand, that is worth a try.
    const canRestart = (context.inventory.groups.get("control_plane")?.length ?? 0) > 0;
    async function check() {
      const dead = await deadAmong(context, await listAggregated(context));
      if (dead.length === 0) return outputsOf([], false);
      const standing = await controllerManager(context);
      if (standing === "deadlocked") return outputsOf(dead, true);
      if (standing === "works" && context.planning) return outputsOf(dead, false);
      if (isPast(standing === "works" ? patience : START_TIME))
        return outputsOf(dead, standing === "leaderless" && canRestart);
      const names = dead.map(({ object }) => object.metadata.name).join(", ");
      return pending(`${names} does not answer${standing === "works" ? "" : ", and no controller manager leads yet"}`);
    }
    const progress = (reason: string) => context.progress(reason);
    const waiting = { what: "the aggregated APIs", signal: context.signal, interval: 1000, progress };
    const answer = await (context.planning ? check() : poll(check, waiting));
    return answer instanceof Pending ? { state: "waiting", reason: answer.reason } : read(answer);
  },
});
