import type { ReadContext } from "../action.ts";
import { abortable, within } from "../async.ts";
import { messageOf, StepFailed } from "../errors.ts";
import type { HostReader } from "../host/types.ts";
import { fetchUrl } from "../net/fetch.ts";
import { pending, poll } from "../poll.ts";
import { oneLine } from "../readiness/fields.ts";
import { ANSWER_TIME, EtcdClient, readCredentials } from "./etcd/client.ts";
import { readLayout, selectComponents } from "./layout.ts";
import type { Component, EtcdCredentials, Layout } from "./types.ts";

type HealthContext = Pick<ReadContext, "shell" | "signal" | "progress">;

/** Instances by component name, from before a restart. */
export type Instances = Record<string, string | undefined>;

export const instancesOf = (components: Component[]): Instances =>
  Object.fromEntries(components.map(({ name, instance }) => [name, instance]));

async function askEndpoint(shell: HostReader, url: string, client: EtcdCredentials, outer: AbortSignal) {
  const ask = async (signal: AbortSignal) => {
    // The request never leaves the host, and these servers sign their own certificates.
    const response = await fetchUrl(url, { ...client, insecure: true, connect: shell.connect.bind(shell), signal });
    return { status: response.status, text: await response.text() };
  };
  return within(ANSWER_TIME, (signal) => abortable(ask(signal), signal), outer);
}

async function endpointFault(shell: HostReader, { health_url: url, flags }: Component, signal: AbortSignal) {
  if (!url) return undefined;
  let answer = await askEndpoint(shell, url, {}, signal);
  const client = { cert: flags["kubelet-client-certificate"], key: flags["kubelet-client-key"] };
  if (answer.status === 401 && client.cert) {
    answer = await askEndpoint(shell, url, await readCredentials(shell, client, signal), signal);
  }
  if (answer.status === 200) return undefined;
  const failed = answer.text.match(/^\[-\]\S+/gm)?.map((line) => line.slice(3));
  return `${url} answers ${answer.status}: ${failed ? `failing ${failed.join(", ")}` : oneLine(answer.text)}`;
}

/** Why a component is not healthy; undefined if it is. An etcd member must have a quorum and be caught up. */
export async function faultOf(
  shell: HostReader,
  layout: Layout,
  component: Component,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (!component.running) return "is not running";
  try {
    if (component.name === "etcd") {
      const client = new EtcdClient(shell, await readCredentials(shell, layout.etcd, signal));
      await client.proveCaughtUp(layout.etcd.endpoints[0] ?? "", signal);
      return undefined;
    }
    const fault = await endpointFault(shell, component, signal);
    return fault && `is not healthy: ${fault}`;
  } catch (error) {
    signal.throwIfAborted();
    return `is not healthy: ${messageOf(error)}`;
  }
}

export interface Look {
  layout: Layout;
  components: Component[];
  faults: string[];
  /** The first component with a fault. */
  suspect?: Component;
}

/** One look at the named components of the step's host. One that is still the instance in `replacing` is a fault. */
export async function checkComponents(
  { shell, signal }: HealthContext,
  names: string | string[],
  replacing: Instances = {},
): Promise<Look> {
  const layout = await readLayout(shell, signal);
  const components = selectComponents(layout, names, shell.host.name);
  const faults = await Promise.all(
    components.map(async (component) => {
      const isOld = component.running && component.instance === replacing[component.name];
      const fault = isOld ? "is still the old container" : await faultOf(shell, layout, component, signal);
      return fault ? [`${component.name} ${fault}`] : [];
    }),
  );
  return { layout, components, faults: faults.flat(), suspect: components.find((_, at) => faults[at]?.length) };
}

// The kubelet keeps the last run's log, whose lines start with a time, a stream and a flag.
const LAST_LINES = `log=$(ls -t /var/log/pods/*_"$POD"-*/"$CONTAINER"/*.log 2>/dev/null | head -n 1)
if [ -n "$UNIT" ]; then journalctl -q -o cat -n 8 -u "$UNIT"
elif [ -n "$log" ]; then tail -n 8 "$log" | cut -d ' ' -f 4-
else journalctl -q -o cat -n 300 -u "$KUBELET" | grep -F -- "$POD" | tail -n 3; fi`;

/** The end of a component's log, or what the kubelet says of a pod that never ran. Empty if it cannot be had. */
export async function lastWords(shell: HostReader, layout: Layout, component: Component): Promise<string> {
  const { pod = "", container = "", unit = "" } = component;
  const env = { POD: pod, CONTAINER: container, UNIT: unit, KUBELET: layout.kubelet_unit };
  const read = (signal: AbortSignal) => abortable(shell.probe({ script: LAST_LINES, env, signal }), signal);
  return within(ANSWER_TIME, read).then(
    ({ stdout }) => stdout.trim(),
    () => "",
  );
}

/** Completes an error's message. */
export const logEnding = (output: string): string =>
  output && `; its log ends: ${oneLine(output.split("\n").at(-1) ?? "")}`;

/** Waits until the components are healthy. A timeout carries the log of the first that is not. */
export async function awaitHealthy(
  context: HealthContext,
  names: string | string[],
  { replacing }: { replacing?: Instances } = {},
): Promise<Layout> {
  const { shell, signal } = context;
  let last: Look | undefined;
  const check = async () => {
    last = await checkComponents(context, names, replacing);
    return last.faults.length === 0 ? last.layout : pending(last.faults.join("; "));
  };
  try {
    const what = `the control plane on ${shell.host.name}`;
    return await poll(check, { what, signal, interval: 150, progress: (reason) => context.progress(reason) });
  } catch (error) {
    if (!(error instanceof StepFailed) || error.detail.reason !== "timeout" || !last?.suspect) throw error;
    const output = await lastWords(shell, last.layout, last.suspect);
    throw new StepFailed(error.message + logEnding(output), { reason: "timeout", output });
  }
}
