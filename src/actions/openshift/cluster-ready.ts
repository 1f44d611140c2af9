import { z } from "zod";
import { defineAction, type ReadContext, type Result } from "../../action.ts";
import { scoped } from "../../async.ts";
import { duration } from "../../duration.ts";
import type { Finding } from "../../errors.ts";
import { type Gate, waitFor } from "../../gate/index.ts";
import type { KubeObject } from "../../kube/object.ts";
import { statusOf } from "../../readiness/fields.ts";
import { ObjectSet } from "../../readiness/index.ts";
import { CLUSTER_OPERATORS, POOLS } from "../../readiness/kinds.ts";
import { desiredVersion, judgeOperator } from "../../readiness/rules/cluster-operator.ts";
import { isPaused } from "../../readiness/rules/machine-config-pool.ts";
import { gateOptions, inspectGate } from "../kube/gating.ts";
import { CLUSTER_VERSION } from "./survey.ts";

const input = z.strictObject({
  cluster_ready: z.strictObject({
    stable_for: duration.prefault("0s").describe("How long all must stay so without a break"),
  }),
});

const gateOf = ({ cluster_ready }: z.infer<typeof input>): Gate => ({
  targets: [CLUSTER_VERSION],
  stableFor: cluster_ready.stable_for,
});

const resultOf = ([version]: KubeObject[]): Result => ({ outputs: { version: version && desiredVersion(version) } });

/** `operators 31/33 at 4.15.2; pools master 3/3, worker 1/6`. */
function score(objects: ObjectSet): string {
  const [clusterVersion] = objects.held(CLUSTER_VERSION);
  const operators = objects.held(CLUSTER_OPERATORS);
  if (!clusterVersion || operators.length === 0) return "";
  const version = desiredVersion(clusterVersion);
  const done = operators.filter((operator) => judgeOperator(operator, version).verdict === "ready");
  const pools = objects.held(POOLS).map((pool) => {
    const { updatedMachineCount = 0, machineCount = 0 } = statusOf<Record<string, number>>(pool);
    return `${pool.metadata.name} ${isPaused(pool) ? "paused" : `${updatedMachineCount}/${machineCount}`}`;
  });
  return `operators ${done.length}/${operators.length} at ${version}; pools ${pools.sort().join(", ") || "none"}. `;
}

/** Gives a `progress` that puts the score before the gate's own reason, and says it again when the score changes. */
function withScore(context: ReadContext, signal: AbortSignal): ReadContext["progress"] {
  const objects = new ObjectSet();
  let latest: { reason: string; findings?: Finding[] } | undefined;
  const say = () => latest && context.progress(score(objects) + latest.reason, latest.findings);
  for (const query of [CLUSTER_VERSION, CLUSTER_OPERATORS, POOLS]) {
    const listed = (all: KubeObject[]) => {
      objects.replace(query, all);
      say();
    };
    const changed = (object: KubeObject, deleted: boolean) => {
      if (deleted) objects.delete(object);
      else objects.set(object);
      say();
    };
    context.kube.watch(query, { listed, changed, lost() {} }, signal);
  }
  return (reason, findings) => {
    latest = { reason, findings };
    say();
  };
}

export const clusterReady = defineAction({
  name: "cluster_ready",
  input,
  needs: () => ["cluster"],
  timeout: 60 * 60_000,
  describe: () => ({ summary: "wait for the cluster's version, every operator and every unpaused pool" }),
  inspect: (given, context) => inspectGate(gateOf(given), context, resultOf),
  wait: (given, context) =>
    scoped(context.signal, async (signal) => {
      const watching = {
        kube: context.kube,
        signal,
        progress: withScore(context, signal),
        note: context.note.bind(context),
      };
      return resultOf(await waitFor(gateOf(given), watching, gateOptions(context)));
    }),
});
