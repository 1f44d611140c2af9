import type { ReadContext } from "../action.ts";
import { StepFailed } from "../errors.ts";
import type { HostReader } from "../host/types.ts";
import { fetchUrl } from "../net/fetch.ts";
import type { Layout } from "../control-plane/types.ts";
import { fieldAt, parseFields } from "./settings.ts";
import { plainVersion } from "./target.ts";

export const controlPlaneShells = (context: ReadContext): HostReader[] =>
  (context.inventory.groups.get("control_plane") ?? []).map((host) => context.shellOn(host));

async function adminCredentials(shell: HostReader, { admin_kubeconfig: path }: Layout, signal: AbortSignal) {
  const { users } = parseFields(String((await shell.read(path, signal)) ?? ""), path);
  const pem = (key: string) => {
    const data = fieldAt(Array.isArray(users) ? users[0] : undefined, `user.${key}`);
    return typeof data === "string" ? Buffer.from(data, "base64").toString() : undefined;
  };
  return { cert: pem("client-certificate-data"), key: pem("client-key-data") };
}

/** Asks this host's own API server, and not whichever one the endpoint would choose. */
export async function askOwnApi(shell: HostReader, layout: Layout, path: string, signal: AbortSignal): Promise<string> {
  const url = new URL(path, layout.components["kube-apiserver"]?.health_url).href;
  const client = await adminCredentials(shell, layout, signal);
  const response = await fetchUrl(url, { ...client, insecure: true, connect: shell.connect.bind(shell), signal });
  const text = await response.text();
  if (response.status === 200) return text;
  throw new StepFailed(`${url} on ${shell.host.name} answers ${response.status}`, { reason: "unreachable" });
}

export async function servedVersion(shell: HostReader, layout: Layout, signal: AbortSignal): Promise<string> {
  const { gitVersion } = JSON.parse(await askOwnApi(shell, layout, "/version", signal)) as { gitVersion: string };
  return plainVersion(gitVersion);
}
