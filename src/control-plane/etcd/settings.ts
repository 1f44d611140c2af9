import { localAddress } from "../static-pod.ts";
import type { Component, EtcdCredentials, EtcdLayout } from "../types.ts";

/** A file of `NAME=value` lines, as systemd and the shell read it. */
export function parseEnvironment(text: string): Record<string, string> {
  const lines = text.matchAll(/^\s*(?:export\s+)?(\w+)=(["']?)(.*?)\2\s*$/gm);
  return Object.fromEntries([...lines].map(([, name = "", , value = ""]) => [name, value]));
}

const urlsOf = (list = "") => list.split(",").filter((url) => URL.canParse(url));

function reachable(listenUrl: string): string {
  const url = new URL(listenUrl);
  url.hostname = localAddress(url.hostname);
  return url.origin;
}

/** How this host runs etcd and talks to it, from the member's flags and environment, and the API server's flags. */
export function describeEtcd(
  member: Component | undefined,
  environment: Record<string, string>,
  apiFlags: Record<string, string> = {},
): EtcdLayout {
  const ofApi = { ca: apiFlags["etcd-cafile"], cert: apiFlags["etcd-certfile"], key: apiFlags["etcd-keyfile"] };
  const apiEndpoints = urlsOf(apiFlags["etcd-servers"]).map(reachable);
  if (!member) return { runs_as: "none", endpoints: apiEndpoints, peer_urls: [], ...ofApi };

  const setting = (flag: string) =>
    member.flags[flag] ?? environment[`ETCD_${flag.toUpperCase().replaceAll("-", "_")}`];
  const ca = setting("trusted-ca-file");
  // A peer certificate is good for clients too, and is on every member's host.
  const candidates: EtcdCredentials[] = [
    { ca: environment.ETCDCTL_CACERT ?? ca, cert: environment.ETCDCTL_CERT, key: environment.ETCDCTL_KEY },
    ofApi,
    { ca, cert: setting("peer-cert-file"), key: setting("peer-key-file") },
  ];
  const [own = "http://127.0.0.1:2379"] = urlsOf(setting("advertise-client-urls") ?? setting("listen-client-urls"));
  return {
    runs_as: member.runs_as,
    endpoints: [...new Set([reachable(own), ...apiEndpoints])],
    name: setting("name") ?? "default",
    data_dir: setting("data-dir"),
    peer_urls: urlsOf(setting("initial-advertise-peer-urls") ?? "http://localhost:2380"),
    ...(candidates.find(({ cert, key }) => cert && key) ?? { ca }),
  };
}
