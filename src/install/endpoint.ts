import type { ReadContext } from "../action.ts";
import { within } from "../async.ts";
import { messageOf } from "../errors.ts";
import type { HostReader } from "../host/types.ts";
import { fetchUrl } from "../net/fetch.ts";

/** Before a cluster exists its virtual IP is silent, so this is what such an install waits. */
const PATIENCE_FOR_NONE = 1500;
const PATIENCE_FOR_ONE = 10_000;

/** Resolves if an API server answers there, as the host sees it. */
async function askApi(shell: HostReader, endpoint: string, signal: AbortSignal): Promise<void> {
  const connect = (address: string, port: number, dialling: AbortSignal) => shell.connect(address, port, dialling);
  const response = await fetchUrl(`https://${endpoint}/version`, { connect, insecure: true, signal });
  if (!/"gitVersion"|"kind": ?"Status"/.test(await response.text())) throw new Error("that is no API server");
}

/**
 * Why this host cannot use the endpoint. `expected` says what must be there: the cluster that it will join,
 * or nothing, since a new cluster must not be founded behind the address of a running one.
 */
export async function endpointFault(
  shell: HostReader,
  endpoint: string,
  expected: "cluster" | "nothing" | "either",
  { signal }: Pick<ReadContext, "signal">,
): Promise<string | undefined> {
  const name = endpoint.replace(/:\d+$/, "").replace(/^\[|\]$/g, "");
  const script = '! command -v getent >/dev/null || getent ahosts "$NAME"';
  const { exit } = await shell.probe({ script, env: { NAME: name }, bare: true, signal });
  if (exit !== 0) return `it cannot resolve ${name}, the name in control_plane_endpoint`;
  if (expected === "either") return undefined;
  try {
    const patience = expected === "cluster" ? PATIENCE_FOR_ONE : PATIENCE_FOR_NONE;
    await within(patience, (limited) => askApi(shell, endpoint, limited), signal);
  } catch (error) {
    signal.throwIfAborted();
    // An sshd that forwards nothing says nothing of the endpoint.
    if (expected === "nothing" || /prohibited|forwarding/i.test(messageOf(error))) return undefined;
    return `it cannot reach the cluster at ${endpoint}: ${messageOf(error)}`;
  }
  if (expected === "cluster") return undefined;
  return `a cluster answers at ${endpoint}, though no control plane in the inventory has one; list its control planes`;
}
