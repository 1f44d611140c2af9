import type { Agent } from "node:http";
import type { RequestOptions } from "node:https";
import { createSecureContext, type SecureContext } from "node:tls";
import { messageOf } from "../errors.ts";
import { proxyFor } from "../net/proxy.ts";
import { readText } from "../source/text.ts";
import { isRecord } from "../source/values.ts";
import { ApiError } from "./errors.ts";
import { formatProfile, type Profile, textField } from "./kubeconfig.ts";

export interface Credentials {
  /** Reaches the server from this machine, through the proxy if there is one. */
  agent: Agent;
  /** Certificates and headers for every request. */
  options: RequestOptions & { secureContext?: SecureContext };
  proxy?: URL;
}

export const isLoopback = ({ hostname }: URL): boolean => /^(localhost|127\.[\d.]+|\[::1\])$/.test(hostname);

/** Fills in what kubectl does for a user and client-node does not. */
function completeUser({ cluster, user }: Profile): Profile["user"] {
  if (cluster.server.startsWith("http:")) return {};
  const tokenFile = textField(user, "tokenFile");
  const completed: Profile["user"] = tokenFile ? { ...user, token: readText(tokenFile).trim() } : { ...user };
  if (isRecord(user.exec)) {
    const spec = { interactive: false, cluster: user.exec.provideClusterInfo ? cluster : undefined };
    const info = JSON.stringify({ apiVersion: user.exec.apiVersion, kind: "ExecCredential", spec });
    completed.exec = { ...user.exec, env: [user.exec.env ?? [], { name: "KUBERNETES_EXEC_INFO", value: info }].flat() };
  }
  return completed;
}

/** Runs the exec plugin, if there is one. The caller keeps the result until the server rejects it. */
export async function loadCredentials(profile: Profile, secret: (value: string) => void): Promise<Credentials> {
  const { KubeConfig } = await import("@kubernetes/client-node/dist/config.js");
  const cluster = { ...profile.cluster };
  const server = new URL(cluster.server);
  if (!isLoopback(server)) cluster["proxy-url"] ||= proxyFor(server)?.href;
  // client-node wants this before it speaks plain HTTP, as to `kubectl proxy`.
  if (cluster.server.startsWith("http:")) cluster["insecure-skip-tls-verify"] = true;
  const config = new KubeConfig();
  config.loadFromString(formatProfile({ ...profile, cluster, user: completeUser(profile) }));

  const headers: Record<string, string | string[]> = {};
  const filled: Credentials["options"] = { headers };
  try {
    await config.applyToHTTPSOptions(filled);
    // Otherwise each new connection reads the certificates and the key again.
    filled.secureContext = createSecureContext({ ca: filled.ca, cert: filled.cert, key: filled.key });
  } catch (error) {
    // The parser's message would quote the plugin's output, which may hold the token.
    const why = error instanceof SyntaxError ? "its exec plugin printed no valid JSON" : messageOf(error).trim();
    throw new ApiError(`cannot get credentials for context "${profile.context}": ${why || "its exec plugin failed"}`, {
      heals: false,
    });
  }
  const groups = profile.user["as-groups"];
  if (Array.isArray(groups)) headers["Impersonate-Group"] = groups.map(String);
  if (typeof headers.Authorization === "string") secret(headers.Authorization.replace(/^Bearer /, ""));

  const { agent, ...options } = filled;
  const proxy = textField(cluster, "proxy-url");
  return {
    agent: Object.assign(agent as Agent, { keepAlive: true }),
    options,
    proxy: proxy ? new URL(proxy) : undefined,
  };
}
