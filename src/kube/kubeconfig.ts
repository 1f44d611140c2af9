import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { InvalidInput } from "../errors.ts";
import { suggest } from "../source/suggest.ts";
import { readText } from "../source/text.ts";
import { isRecord } from "../source/values.ts";
import { parseYaml } from "../source/yaml.ts";
import { ApiError } from "./errors.ts";

type Fields = Record<string, unknown>;

/** One context of a kubeconfig. The fields keep their names from the file, and paths are absolute. */
export interface Profile {
  context: string;
  namespace?: string;
  cluster: Fields & { server: string };
  user: Fields;
}

export interface KubeconfigText {
  file: string;
  text: string;
}

const PATH_FIELDS = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];
const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

export const textField = (fields: Fields, key: string): string | undefined =>
  typeof fields[key] === "string" && fields[key] ? fields[key] : undefined;

function withAbsolutePaths(fields: Fields, folder: string): Fields {
  const result = { ...fields };
  for (const key of PATH_FIELDS) {
    const path = textField(fields, key);
    if (path) result[key] = resolve(folder, path);
  }
  const { exec } = fields;
  if (isRecord(exec) && typeof exec.command === "string" && exec.command.includes("/")) {
    result.exec = { ...exec, command: resolve(folder, exec.command) };
  }
  return result;
}

/** As kubectl merges: the first file to set a name, or the current context, wins. */
export function selectProfile(sources: KubeconfigText[], context?: string): Profile {
  const configs = sources.map(({ file, text }) => {
    const value = parseYaml(text, file, { version: "1.1" })[0]?.value ?? {};
    if (!isRecord(value)) throw new InvalidInput({ message: "this is not a kubeconfig", at: { file } });
    return { file, value };
  });
  const at = { file: sources.map(({ file }) => file).join(delimiter) };

  function named(section: "cluster" | "user" | "context", name: unknown): Fields {
    const entries = configs.flatMap(({ file, value }) =>
      [value[`${section}s`]]
        .flat()
        .filter(isRecord)
        .map((entry) => ({ file, name: String(entry.name), fields: entry[section] })),
    );
    const found = entries.find((entry) => entry.name === String(name));
    if (found) return withAbsolutePaths(isRecord(found.fields) ? found.fields : {}, dirname(found.file));
    const hint = suggest(
      String(name),
      entries.map((entry) => entry.name),
    );
    throw new InvalidInput({ message: `there is no ${section} named "${String(name)}"`, at, hint });
  }

  const name = context ?? configs.map(({ value }) => textField(value, "current-context")).find(Boolean);
  if (!name) throw new ApiError(`${at.file} has no current context: give --context`, { heals: false });
  const chosen = named("context", name);
  const cluster = named("cluster", chosen.cluster);
  const address = textField(cluster, "server") ?? "";
  const server = address.includes("://") ? address : `https://${address}`;
  if (!/^https?:/.test(server) || !URL.canParse(server)) {
    throw new InvalidInput({ message: `the cluster of context "${name}" has no valid server URL`, at });
  }
  const user = chosen.user ? named("user", chosen.user) : {};
  return { context: name, namespace: textField(chosen, "namespace"), cluster: { ...cluster, server }, user };
}

/** Where kubectl looks, in the form of KUBECONFIG. */
export const defaultKubeconfig = (): string => process.env.KUBECONFIG || join(homedir(), ".kube", "config");

function podProfile(): Profile | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
  if (!host || !port || !existsSync(`${SERVICE_ACCOUNT}/token`)) return undefined;
  const server = `https://${host.includes(":") ? `[${host}]` : host}:${port}`;
  return {
    context: "in-cluster",
    namespace: readText(`${SERVICE_ACCOUNT}/namespace`).trim(),
    cluster: { server, "certificate-authority": `${SERVICE_ACCOUNT}/ca.crt` },
    user: { tokenFile: `${SERVICE_ACCOUNT}/token` },
  };
}

/** By kubectl's rules: the given file, or KUBECONFIG, or ~/.kube/config, or the pod's service account. */
export function loadProfile(kubeconfig: string | undefined, context: string | undefined): Profile {
  const files = kubeconfig ? [kubeconfig] : defaultKubeconfig().split(delimiter).filter(existsSync);
  if (files.length > 0) {
    return selectProfile(
      files.map((file) => ({ file, text: readText(file) })),
      context,
    );
  }
  const inPod = process.env.KUBECONFIG ? undefined : podProfile();
  if (inPod && (context ?? inPod.context) === inPod.context) return inPod;
  const advice = "give --kubeconfig, or an inventory with control-plane hosts";
  throw new ApiError(`there is no kubeconfig at ${defaultKubeconfig()}: ${advice}`, { heals: false });
}

/** A kubeconfig with this one context. */
export function formatProfile({ context: name, namespace, cluster, user }: Profile): string {
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  });
}
