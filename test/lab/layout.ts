import { join } from "node:path";
import { cacheDir, sha256 } from "../support/tools.ts";

export const ADDRESSES = {
  "cp-1": "10.77.0.11",
  "cp-2": "10.77.0.12",
  "cp-3": "10.77.0.13",
  "w-1": "10.77.0.21",
  "w-2": "10.77.0.22",
  "w-3": "10.77.0.23",
};
export const CONTROL_PLANES = ["cp-1", "cp-2", "cp-3"];
export const WORKERS = ["w-1", "w-2"];
export const HOSTS = [...CONTROL_PLANES, ...WORKERS];
/** A blank host that is booted only on request. */
export const SPARE = "w-3";
export const USER = "admin";

export const HUB = "10.77.0.1";
export const ENDPOINT = `${HUB}:6443`;
export const REGISTRY = `${HUB}:5000`;
export const MIRROR = `http://${HUB}:8080`;
export const BUSYBOX = `${REGISTRY}/busybox:1.37`;
export const POD_SUBNET = "10.244.0.0/16";
export const DEFAULT_VERSION = "1.33.4";

/** On the control-plane hosts. */
export const AUDIT_DIR = "/var/log/audit-of-api";
export const AUDIT_POLICY = `${AUDIT_DIR}/policy.json`;
export const AUDIT_LOG = `${AUDIT_DIR}/writes.log`;

/** All that `down` removes. */
export const liveDir = join(cacheDir, "lab");
export const hubDir = join(liveDir, "hub");
export const hubNamespace = join(hubDir, "network");
export const mirrorDir = join(hubDir, "mirror");
export const hostDir = (host) => join(liveDir, "hosts", host);
/** Names the state that the running lab started from. */
export const originFile = join(liveDir, "origin");
/** What the person who runs the cluster has: inventory, known hosts, kubeconfig and keelhaul's state. */
export const operatorDir = join(liveDir, "operator");
export const inventoryFile = join(operatorDir, "inventory.yaml");
export const knownHostsFile = join(operatorDir, "known_hosts");
export const kubeconfigFile = join(operatorDir, "kubeconfig");
export const stateDir = join(operatorDir, ".keelhaul");

export const snapshotsDir = join(cacheDir, "snapshots");
export const keysDir = join(cacheDir, "parts/ssh-keys");
export const keyFile = join(keysDir, USER);
export const cgroup = `keelhaul-lab-${sha256(cacheDir).slice(0, 8)}`;

export function addressOf(host) {
  if (Object.hasOwn(ADDRESSES, host)) return ADDRESSES[host];
  throw new Error(`The lab has no host "${host}". It has ${Object.keys(ADDRESSES).join(", ")}.`);
}
