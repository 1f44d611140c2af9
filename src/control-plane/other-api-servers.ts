import type { ReadContext } from "../action.ts";
import { scoped } from "../async.ts";
import { messageOf, Refused } from "../errors.ts";
import type { Host } from "../inventory/types.ts";
import { checkComponents, faultOf } from "./health.ts";
import type { Layout } from "./types.ts";

/** What is wrong with the API servers of all other control planes. Undefined as soon as one of them serves. */
export function faultsOfOtherApis(context: ReadContext, host: Host | undefined): Promise<string[] | undefined> {
  const others = (context.inventory.groups.get("control_plane") ?? []).filter(({ name }) => name !== host?.name);
  async function requireServing(other: Host, signal: AbortSignal): Promise<undefined> {
    const look = checkComponents({ shell: context.shellOn(other), signal, progress: () => {} }, "kube-apiserver");
    const fault = await look.then(({ faults }) => faults[0], messageOf);
    if (fault) throw new Error(`on ${other.name}, ${fault}`);
  }
  return scoped(context.signal, (signal) =>
    Promise.any(others.map((other) => requireServing(other, signal))).catch(({ errors }: AggregateError) => {
      signal.throwIfAborted();
      return errors.map(messageOf);
    }),
  );
}

/** Refuses to let the last API server that works stop, unless it is the cluster's only one. */
export async function requireApiCanStop(context: ReadContext, layout: Layout): Promise<void> {
  const { shell, signal } = context;
  const own = layout.components["kube-apiserver"];
  if (!own?.running) return;
  const faults = await faultsOfOtherApis(context, shell.host);
  if (!faults?.length || (await faultOf(shell, layout, own, signal))) return;
  throw new Refused(`no other API server serves: ${faults.join("; ")}`);
}
