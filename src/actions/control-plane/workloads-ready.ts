import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { isBehind } from "../../control-plane/webhooks.ts";
import { type Gate, judgeOnce, type Predicate } from "../../gate/index.ts";
import { Api } from "../../kube/api.ts";
import type { KubeObject } from "../../kube/object.ts";
import { specOf } from "../../readiness/fields.ts";
import { DAEMON_SETS, DEPLOYMENTS, PODS, SERVICES, STATEFUL_SETS } from "../../readiness/kinds.ts";
import { containersOf, isMirror } from "../../readiness/pods.ts";
import { inspectGate, passGate, targetsOf } from "../kube/gating.ts";

const input = z.strictObject({
  workloads_ready: z.strictObject({
    namespaces: z.array(z.string().min(1)).default([]).describe("All if empty"),
    except_behind: z
      .array(z.strictObject({ namespace: z.string(), name: z.string() }))
      .default([])
      .describe("Services whose workloads are left out"),
    booted: z.record(z.string(), z.number()).default({}).describe("When each node booted, in seconds since 1970"),
  }),
});

type Wanted = z.infer<typeof input>["workloads_ready"];

/** Until a kubelet reports again, its pods show as they were before the reboot, and so do their workloads. */
function reportedSinceBoot(booted: Wanted["booted"]): Predicate {
  const test = (pod: KubeObject) => {
    const boot = (booted[specOf<{ nodeName: string }>(pod).nodeName ?? ""] ?? 0) * 1000;
    return !containersOf(pod).some(({ state }) => Date.parse(state?.running?.startedAt ?? "") < boot);
  };
  return { source: "its status is from this boot of its node", test };
}

async function gatesOf({ namespaces, except_behind, booted }: Wanted, context: ReadContext): Promise<Gate[]> {
  const api = new Api(context);
  const kinds = [DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS];
  const [pods, services, workloads] = await Promise.all([
    api.list(PODS),
    Promise.all(except_behind.map((reference) => api.list({ ...SERVICES, ...reference }))),
    Promise.all(kinds.map((kind) => api.list(kind))),
  ]);
  const isExcepted = (workload: KubeObject) => services.flat().some((service) => isBehind(workload, service));
  const counts = ({ metadata }: KubeObject) =>
    !metadata.deletionTimestamp && (namespaces.length === 0 || namespaces.includes(metadata.namespace ?? ""));
  const until = reportedSinceBoot(booted);
  const stale = pods.filter((pod) => counts(pod) && !until.test(pod));
  const awaited = [...workloads.flat().filter((one) => !isExcepted(one)), ...pods.filter(isMirror)].filter(counts);
  // A pod that is replaced meanwhile is no longer stale, so the first gate selects by node and not by name.
  const staleNodes = new Set(stale.map((pod) => specOf<{ nodeName: string }>(pod).nodeName));
  return [
    { targets: [...staleNodes].map((node) => ({ ...PODS, fieldSelector: `spec.nodeName=${node}` })), until },
    { targets: targetsOf(awaited) },
  ].filter(({ targets }) => targets.length > 0);
}

export const workloadsReady = defineAction({
  name: "workloads_ready",
  input,
  needs: () => ["cluster"],
  describe: () => ({ summary: "wait for every Deployment, StatefulSet, DaemonSet and static pod" }),
  async inspect({ workloads_ready: wanted }, context) {
    for (const gate of await gatesOf(wanted, context)) {
      const inspection = await inspectGate(gate, context, () => ({}));
      if (inspection.state !== "right") return inspection;
    }
    return { state: "right" };
  },
  async wait({ workloads_ready: wanted }, context) {
    for (const gate of await gatesOf(wanted, context)) {
      if ((await judgeOnce(gate, context)).verdict !== "ready") await passGate(gate, context);
    }
  },
});
