import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { run, sh, until } from "../support/processes.ts";
import { writeTree } from "./files.ts";
import { registryFiles } from "./images.ts";
import {
  ADDRESSES,
  CONTROL_PLANES,
  ENDPOINT,
  HUB,
  hubDir,
  hubNamespace,
  MIRROR,
  mirrorDir,
  REGISTRY,
} from "./layout.ts";
import { mirrorFiles } from "./mirror.ts";
import { daemonRuns, killAll, networkExists, processesInHub, runInLab, startDaemon } from "./network.ts";
import { toolsRoot, withLibrariesOf } from "./parts.ts";

export const haproxyConfig = (listen) => `global
  maxconn 2000
defaults
  mode tcp
  timeout connect 1s
  timeout client 1h
  timeout server 1h
  retries 3
  option redispatch 1
listen api
  bind ${listen}
  option httpchk GET /readyz
  timeout check 5s
  default-server check check-ssl verify none inter 1s fastinter 200ms downinter 500ms fall 2 rise 1
${CONTROL_PLANES.map((host) => `  server ${host} ${ADDRESSES[host]}:6443\n`).join("")}`;

// With forwarding on and no uplink, a packet for the outside is refused at once instead of timing out.
const MAKE_BRIDGE = `ip link set lo up
ip link add bridge0 address 02:00:00:00:00:01 type bridge
ip address add ${HUB}/24 dev bridge0
ip link set bridge0 up
echo 1 >/proc/sys/net/ipv4/ip_forward`;

export const hubRuns = () =>
  networkExists() &&
  daemonRuns(hubDir, "registry") &&
  daemonRuns(hubDir, "haproxy") &&
  daemonRuns(mirrorDir, "../mirror");

/** Starts the network with no uplink that plays the internet: registry, file mirror and the API's load balancer. */
export async function startHub() {
  const [tools, rootdirectory] = await Promise.all([toolsRoot(), registryFiles()]);
  await mkdir(mirrorDir, { recursive: true });
  await writeTree(hubDir, {
    network: "",
    "haproxy.cfg": haproxyConfig(ENDPOINT),
    "registry.yaml": stringify({
      version: 0.1,
      log: { level: "error", accesslog: { disabled: true } },
      storage: { filesystem: { rootdirectory }, maintenance: { readonly: { enabled: true } } },
      http: { addr: REGISTRY },
    }),
  });
  await run("unshare", [`--net=${hubNamespace}`, "sh", "-ec", MAKE_BRIDGE]);
  startDaemon(hubDir, "registry", [join(tools, "usr/bin/docker-registry"), "serve", "registry.yaml"]);
  startDaemon(hubDir, "haproxy", [...withLibrariesOf(tools, "usr/sbin/haproxy"), "-db", "-f", "haproxy.cfg"]);
  startDaemon(mirrorDir, "../mirror", [join(tools, "bin/busybox"), "httpd", "-f", "-p", new URL(MIRROR).host]);
  const listening = async () => (await runInLab("ss", ["-Hltn"])).trim().split("\n").length === 3;
  await until(`the hub's servers (their logs are in ${hubDir})`, listening, 30_000);
}

/** Makes the mirror serve the cached files and nothing else. */
export const resetMirror = async () =>
  sh('find "$live" -mindepth 1 -delete; cp -rs "$cached/." "$live"', { live: mirrorDir, cached: await mirrorFiles() });

/** Serves `content` at a path of the mirror until the next restore. */
export const serveFile = (path, content) => writeTree(mirrorDir, { [path]: { text: content } });

export async function stopHub() {
  await until("the hub's processes to end", () => {
    const pids = processesInHub();
    killAll(pids);
    return pids.length === 0;
  });
  if (networkExists()) await run("umount", ["--lazy", hubNamespace]);
}
