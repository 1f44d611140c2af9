import type { ReadContext } from "../action.ts";
import { scoped } from "../async.ts";
import { awaitHealthy, checkComponents, type Instances, lastWords, logEnding } from "../control-plane/health.ts";
import type { Component, Layout } from "../control-plane/types.ts";
import { StepFailed } from "../errors.ts";
import { pending, poll } from "../poll.ts";
import { oneLine } from "../readiness/fields.ts";

/** An API server gives up on etcd after 20 s. One that was kept waiting that long may crash through no fault of its own. */
const PATIENCE_WITH_OTHERS = 15_000;

// Only this start of the kubelet counts, and a swap has just restarted it.
const COMPLAINTS = `journalctl -q -o cat "_SYSTEMD_INVOCATION_ID=$(systemctl show -p InvocationID --value "$KUBELET")" |
  grep -F 'Error syncing pod' | grep -F "pod=\\"kube-system/$POD-" | tail -n 20`;

const HOPELESS = /with (CrashLoopBackOff|ImagePullBackOff|ErrImageNeverPull|InvalidImageName)/;

/** The kubelet's word that a container keeps failing, preferably with why. */
function verdictIn(complaints: string): string | undefined {
  if (!HOPELESS.test(complaints)) return undefined;
  const reasons = [...complaints.replaceAll("\\", "").matchAll(/ with (\w+: .*)" pod="/g)].map(([, text = ""]) => text);
  return oneLine(reasons.findLast((reason) => !/^\w+BackOff/.test(reason)) ?? reasons.at(-1) ?? complaints);
}

async function whyHopeless({ shell, signal }: ReadContext, layout: Layout, component: Component) {
  const env = { KUBELET: layout.kubelet_unit, POD: component.pod ?? "" };
  const verdict = verdictIn((await shell.probe({ script: COMPLAINTS, env, signal })).stdout);
  if (!verdict) return undefined;
  const output = await lastWords(shell, layout, component);
  const ending = verdict.startsWith("CrashLoop") ? logEnding(output) : "";
  const message = `${component.name} cannot start on ${shell.host.name} from ${component.image}: ${verdict}${ending}`;
  return new StepFailed(message, { reason: "gate", output });
}

/** Only ever throws. It blames a component only while all that start before it are healthy. */
async function watchForFailure(context: ReadContext, names: string[]): Promise<never> {
  const started = Date.now();
  let blameless = false;
  let suspect: string | undefined;
  const check = async () => {
    const { layout, suspect: first } = await checkComponents(context, names);
    if (suspect && first?.name !== suspect && Date.now() - started > PATIENCE_WITH_OTHERS) blameless = true;
    suspect = first?.name;
    const failure = first && !first.running && !blameless && (await whyHopeless(context, layout, first));
    if (failure) throw failure;
    return pending("");
  };
  return poll<never>(check, { what: "a failure", signal: context.signal, interval: 1500 });
}

/** Waits until restarted components are healthy, but ends early, with the cause, for one that cannot start. */
export function awaitStarted(context: ReadContext, names: string[], replacing: Instances): Promise<Layout> {
  return scoped(context.signal, (signal) => {
    const own = { ...context, signal };
    const healthy = awaitHealthy(own, names, { replacing });
    // At the deadline the wait itself has the better account.
    const failed = watchForFailure(own, names).catch((error: unknown) => {
      if (signal.aborted) return healthy;
      throw error;
    });
    return Promise.race([healthy, failed]);
  });
}
