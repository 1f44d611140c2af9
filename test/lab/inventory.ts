import { readFileSync, writeFileSync } from "node:fs";
import { parse, stringify } from "yaml";
import { ETCD_VERSION } from "../support/tools.ts";
import {
  ADDRESSES,
  AUDIT_DIR,
  AUDIT_LOG,
  AUDIT_POLICY,
  BUSYBOX,
  CONTROL_PLANES,
  ENDPOINT,
  inventoryFile,
  keyFile,
  knownHostsFile,
  MIRROR,
  POD_SUBNET,
  REGISTRY,
  USER,
  WORKERS,
} from "./layout.ts";
import { CNI_PLUGINS_VERSION, CONTAINERD_VERSION, RUNC_VERSION } from "./parts.ts";

/** Every cluster of the lab logs its administrators' writes, for test/support/plan-check.ts. */
const AUDITED = {
  extraArgs: [
    { name: "audit-policy-file", value: AUDIT_POLICY },
    { name: "audit-log-path", value: AUDIT_LOG },
  ],
  extraVolumes: [{ name: "audit", hostPath: AUDIT_DIR, mountPath: AUDIT_DIR }],
};

/** What Kubernetes needs to run in a container, with no CoreDNS image and one etcd version. docs/lab.md says why. */
export const QUIRKS = {
  kubeadm: { dns: { disabled: true }, etcd: { local: { imageTag: `${ETCD_VERSION}-0` } }, apiServer: AUDITED },
  kubelet: {
    oomScoreAdj: 0,
    imageGCHighThresholdPercent: 100,
    evictionHard: { "nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%" },
  },
  kubeProxy: {
    mode: "nftables",
    oomScoreAdj: 0,
    conntrack: { maxPerCore: 0, tcpEstablishedTimeout: "0s", tcpCloseWaitTimeout: "0s" },
  },
  preflight: ["SystemVerification", "CoreDNSUnsupportedPlugins", "CoreDNSMigration"],
};

/** Enough to look after a cluster that something else installed. */
export const accessVars = (version) => ({
  ansible_user: USER,
  ansible_ssh_private_key_file: keyFile,
  ansible_ssh_common_args: `-o UserKnownHostsFile=${knownHostsFile}`,
  cluster_name: "lab",
  kubernetes_version: version,
  kubernetes_mirror: `${MIRROR}/kubernetes`,
  image_repository: REGISTRY,
  utility_image: BUSYBOX,
  ignore_preflight_errors: QUIRKS.preflight,
});

export const installVars = (version) => ({
  ...accessVars(version),
  control_plane_endpoint: ENDPOINT,
  pod_subnet: POD_SUBNET,
  containerd_mirror: `${MIRROR}/containerd`,
  containerd_version: CONTAINERD_VERSION,
  runc_mirror: `${MIRROR}/runc`,
  runc_version: RUNC_VERSION,
  cni_plugins_mirror: `${MIRROR}/cni`,
  cni_plugins_version: CNI_PLUGINS_VERSION,
  registries: { [REGISTRY]: { endpoint: `http://${REGISTRY}` } },
  containerd_config: { plugins: { "io.containerd.grpc.v1.cri": { restrict_oom_score_adj: true } } },
  kubeadm_config: {
    ...QUIRKS.kubeadm,
    apiServer: {
      ...AUDITED,
      extraArgs: [...AUDITED.extraArgs, { name: "enable-admission-plugins", value: "NodeRestriction,PodNodeSelector" }],
    },
  },
  kubelet_config: QUIRKS.kubelet,
  kube_proxy_config: QUIRKS.kubeProxy,
  node_config: { site: "lab", logLevel: 2 },
});

const group = (hosts) => ({
  hosts: Object.fromEntries(hosts.map((host) => [host, { ansible_host: ADDRESSES[host] }])),
});

export const inventoryText = (vars) =>
  stringify({ all: { vars }, control_plane: group(CONTROL_PLANES), workers: group(WORKERS) });

export const readInventory = () => parse(readFileSync(inventoryFile, "utf8"));

/** Lets `change` alter the lab's inventory, until the next restore. */
export function editInventory(change) {
  const inventory = readInventory();
  change(inventory);
  writeFileSync(inventoryFile, stringify(inventory));
}
