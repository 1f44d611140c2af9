import { within } from "../async.ts";
import { formatDuration } from "../duration.ts";
import { type Finding, StepFailed } from "../errors.ts";
import type { HostAccess } from "../gate/hosts.ts";
import { describeGate, type Gate, type GateContext, judgeOnce, waitFor } from "../gate/index.ts";
import type { KubeObject } from "../kube/object.ts";
import { isTimeout } from "../poll.ts";
import { createGateReporter, type GateEnding, printVerdicts } from "../report/gate.ts";
import { EXIT } from "./exit-codes.ts";
import type { Flags, Handler } from "./flags.ts";
import { gateOf, timeoutOf, type WaitFlags } from "./wait-flags.ts";
import { withCluster } from "./with-cluster.ts";

async function judgeFile(path: string, gate: Gate, flags: Flags): Promise<number> {
  const [{ loadSaved }, { judgeSaved }] = await Promise.all([import("../saved/index.ts"), import("../gate/saved.ts")]);
  const { verdict, each } = judgeSaved(gate, loadSaved(path).objects);
  printVerdicts(each, verdict, flags.output);
  return verdict.verdict === "ready" ? EXIT.done : EXIT.failed;
}

const identify = ({ kind, metadata: { namespace, name } }: KubeObject) => ({ kind, namespace, name });

async function endingOf(gate: Gate, context: GateContext, timeout: number, hosts: HostAccess): Promise<GateEnding> {
  if (timeout === 0) {
    const { verdict, reason, objects } = await judgeOnce(gate, context);
    return { verdict, reason, objects: objects.map(identify), findings: [] };
  }
  const started = performance.now();
  try {
    const objects = await within(timeout, (signal) => waitFor(gate, { ...context, signal }, hosts), context.signal);
    const state = gate.absent ? "" : `, ${objects.length} matched`;
    const reason = `${describeGate(gate)}${state} (${formatDuration(performance.now() - started)})`;
    return { verdict: "ready", reason, objects: objects.map(identify), findings: [] };
  } catch (error) {
    if (!(error instanceof StepFailed)) throw error;
    const verdict = error.detail.reason === "gate" ? "failed" : isTimeout(error) ? "pending" : "unknown";
    return { verdict, reason: error.message, objects: [], findings: error.detail.findings ?? [] };
  }
}

const waitCommand: Handler<WaitFlags> = async (args, flags, signal) => {
  const gate = await gateOf(args, flags);
  const timeout = timeoutOf(flags, gate);
  if (flags.from !== undefined) return judgeFile(flags.from, gate, flags);

  return withCluster(flags, async ({ kube, hosts, secrets }) => {
    // Credentials from a control-plane host name no namespace, and that host may still be coming up.
    const isKubectlContext = !hosts.shells?.length && !flags.allNamespaces;
    const home = isKubectlContext ? await kube.namespace(signal) : flags.allNamespaces ? undefined : "default";
    const targets = gate.targets.map((target) => ({ ...target, namespace: target.namespace ?? home }));
    const reporter = createGateReporter(flags.output);
    const context: GateContext = {
      kube,
      signal,
      progress: (text: string, findings?: Finding[]) => reporter.progress(secrets.hideIn({ text, findings })),
      note: ({ text }) => reporter.warn(secrets.hide(text)),
    };
    const ending = await endingOf({ ...gate, targets }, context, timeout, hosts);
    reporter.end(secrets.hideIn(ending));
    return ending.verdict === "ready" ? EXIT.done : EXIT.failed;
  });
};

export default waitCommand;
