import { isIPv6 } from "node:net";
import type { KubeObject } from "../kube/object.ts";
import { specOf } from "../readiness/fields.ts";
import type { Component } from "./types.ts";

interface Probe {
  httpGet?: { host?: string; port: number | string; path?: string; scheme?: string };
}

interface Container {
  name: string;
  image?: string;
  command?: string[];
  args?: string[];
  ports?: { name?: string; containerPort: number }[];
  readinessProbe?: Probe;
  livenessProbe?: Probe;
  startupProbe?: Probe;
}

const OPENSHIFT_NAMES: Record<string, string> = {
  "master-etcd": "etcd",
  "master-api": "kube-apiserver",
  "master-controllers": "kube-controller-manager",
};

/** For a manifest whose probes are not HTTP: the default port, and the path. */
const SECURE_ENDPOINTS: Record<string, [number, string]> = {
  "kube-apiserver": [6443, "/readyz"],
  "kube-controller-manager": [10257, "/healthz"],
  "kube-scheduler": [10259, "/healthz"],
};

/** The name that a component has in every layout. */
export const componentName = (pod: string): string => OPENSHIFT_NAMES[pod] ?? pod;

/** Where a server that listens on this address is reached from its own host. */
export function localAddress(address = ""): string {
  if (["", "0.0.0.0", "::", "[::]"].includes(address)) return "127.0.0.1";
  return isIPv6(address) ? `[${address}]` : address;
}

/** Both `--name=value` and `--name value`. */
export function parseFlags(words: string[]): Record<string, string> {
  const flags = words.flatMap((word, index): [string, string][] => {
    const [, name, value] = /^--([\w.-]+)(?:=([^]*))?$/.exec(word) ?? [];
    const next = words[index + 1];
    return name ? [[name, value ?? (next === undefined || next.startsWith("-") ? "true" : next)]] : [];
  });
  return Object.fromEntries(flags);
}

function healthUrl(name: string, container: Container, flags: Record<string, string>): string | undefined {
  const get = container.readinessProbe?.httpGet ?? container.livenessProbe?.httpGet ?? container.startupProbe?.httpGet;
  if (get) {
    const port = container.ports?.find((each) => each.name === get.port)?.containerPort ?? get.port;
    const path = (get.path ?? "").replace(/^\/?/, "/");
    return `${(get.scheme ?? "http").toLowerCase()}://${localAddress(get.host)}:${port}${path}`;
  }
  const [port, path] = SECURE_ENDPOINTS[name] ?? [];
  return path && `https://${localAddress(flags["bind-address"])}:${flags["secure-port"] ?? port}${path}`;
}

export function describeStaticPod(pod: KubeObject, manifest: string, running: Map<string, string>): Component {
  const name = componentName(pod.metadata.name);
  const { containers = [], hostNetwork } = specOf<{ containers: Container[]; hostNetwork: boolean }>(pod);
  const container = containers.find((each) => each.name === name) ?? containers[0];
  if (!container) throw new Error(`${manifest}: the pod has no container`);
  const flags = parseFlags([...(container.command ?? []), ...(container.args ?? [])].map(String));
  return {
    name,
    runs_as: "pod",
    pod: pod.metadata.name,
    container: container.name,
    manifest,
    image: container.image,
    version: /:v?(\d+\.\d+(?:\.\d+)?)[^/:@]*(?:@|$)/.exec(container.image ?? "")?.[1],
    flags,
    // Any other pod's ports are not the host's.
    health_url: hostNetwork ? healthUrl(name, container, flags) : undefined,
    running: running.has(container.name),
    instance: running.get(container.name),
  };
}
