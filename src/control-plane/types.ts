import { z } from "zod";

/** In the order in which they start. */
export const COMPONENTS = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"] as const;

export const quorumPolicy = z
  .enum(["keep", "unless-single", "ignore"])
  .default("keep")
  .describe("keep: refuse to cost etcd its quorum; unless-single: except in a one-member cluster; ignore: no check");

export type QuorumPolicy = z.infer<typeof quorumPolicy>;

/** A static pod, or etcd's systemd unit. Workflows see these, so the keys are written as theirs are. */
export interface Component {
  /** One of COMPONENTS, whatever the layout calls it; for any other static pod, the pod's name. */
  name: string;
  runs_as: "pod" | "systemd";
  /** The mirror pod is this name, a dash and the node's name. */
  pod?: string;
  container?: string;
  manifest?: string;
  unit?: string;
  image?: string;
  /** The image's tag without `v` or a build suffix. */
  version?: string;
  /** Its `--name=value` arguments. */
  flags: Record<string, string>;
  health_url?: string;
  running: boolean;
  /** Differs after every restart. A pod's starts with its `kubernetes.io/config.hash`. */
  instance?: string;
}

/** Paths on the host. */
export interface EtcdCredentials {
  ca?: string;
  cert?: string;
  key?: string;
}

export interface EtcdLayout extends EtcdCredentials {
  /** `none`: this host is no member, though its API server may name some. */
  runs_as: "pod" | "systemd" | "none";
  /** Client URLs: this host's own member first, then those that its API server uses. */
  endpoints: string[];
  name?: string;
  data_dir?: string;
  peer_urls: string[];
}

export interface Layout {
  kind: "kubeadm" | "kubespray" | "openshift3" | "none";
  boot_id: string;
  manifests_dir: string;
  pki_dir: string;
  admin_kubeconfig: string;
  kubelet_unit: string;
  /** The port of this host's API server. */
  api_port?: number;
  /** The kubelet reaches the API through this host: by its own API server, or a proxy. */
  local_api: boolean;
  components: Record<string, Component>;
  etcd: EtcdLayout;
  /** Manifests that could not be read, each with the cause. */
  unreadable: string[];
}
