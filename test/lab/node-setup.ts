import { stringify } from "yaml";
import { QUIRKS } from "./inventory.ts";
import { ADDRESSES, HOSTS, MIRROR, POD_SUBNET, REGISTRY } from "./layout.ts";
import { RELEASES } from "./mirror.ts";
import { putFiles, ssh } from "./ssh.ts";

// What a person does on each host before kubeadm, following upstream's guides.

const unit = (lines) => `${lines}\n[Install]\nWantedBy=multi-user.target\n`;
export const fetchTo = (path, file) => `curl -sSfo ${file} ${MIRROR}/${path}; chmod +x ${file}`;
export const unpackTo = (path, dir, options = "") =>
  `mkdir -p ${dir}; curl -sSf ${MIRROR}/${path} | tar -xzC ${dir} ${options}`;
export const IGNORE_PREFLIGHT = `--ignore-preflight-errors=${QUIRKS.preflight.join(",")}`;

const CONTAINERD_CONFIG = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${REGISTRY}/pause:3.10"
  restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".registry]
  config_path = "/etc/containerd/certs.d"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
  SystemdCgroup = true
`;

export async function installRuntime(host) {
  await putFiles(host, {
    "/etc/containerd/config.toml": CONTAINERD_CONFIG,
    [`/etc/containerd/certs.d/${REGISTRY}/hosts.toml`]: `[host."http://${REGISTRY}"]\n`,
    "/etc/sysctl.d/k8s.conf": "net.ipv4.ip_forward = 1\n",
    "/etc/systemd/system/containerd.service": unit(
      "[Service]\nType=notify\nExecStart=/usr/local/bin/containerd\nDelegate=yes\nKillMode=process\nRestart=always\nRestartSec=5\nTasksMax=infinity",
    ),
  });
  await ssh(
    host,
    `${unpackTo(RELEASES.containerd, "/usr/local")}
    ${unpackTo(RELEASES.cni, "/opt/cni/bin")}
    ${fetchTo(RELEASES.runc, "/usr/local/sbin/runc")}
    mkdir -p /etc/cni/net.d
    sysctl -qp /etc/sysctl.d/k8s.conf
    systemctl enable -q --now containerd`,
  );
}

export const KUBELET_UNIT = "/etc/systemd/system/kubelet.service";
export const kubeletUnit = (lines) =>
  unit(`[Unit]\nAfter=containerd.service\nStartLimitIntervalSec=0\n[Service]\n${lines}\nRestart=always\nRestartSec=10`);

const STOCK_KUBELET = {
  [KUBELET_UNIT]: kubeletUnit("ExecStart=/usr/local/bin/kubelet"),
  [`${KUBELET_UNIT}.d/10-kubeadm.conf`]: `[Service]
Environment="KUBELET_KUBECONFIG_ARGS=--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf"
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/usr/local/bin/kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
`,
};

export async function installKubernetes(host, version, kubeletFiles: object = STOCK_KUBELET) {
  await putFiles(host, kubeletFiles);
  const fetches = ["kubeadm", "kubelet", "kubectl"].map((name) =>
    fetchTo(RELEASES.kubernetes(version, name), `/usr/local/bin/${name}`),
  );
  await ssh(host, `${fetches.join("\n")}\nsystemctl enable -q kubelet`);
}

export const kubeadmConfig = (version, cluster, kubelet = {}) =>
  [
    {
      apiVersion: "kubeadm.k8s.io/v1beta4",
      kind: "ClusterConfiguration",
      kubernetesVersion: `v${version}`,
      imageRepository: REGISTRY,
      networking: { podSubnet: POD_SUBNET },
      ...QUIRKS.kubeadm,
      ...cluster,
    },
    { apiVersion: "kubelet.config.k8s.io/v1beta1", kind: "KubeletConfiguration", ...QUIRKS.kubelet, ...kubelet },
    { apiVersion: "kubeproxy.config.k8s.io/v1alpha1", kind: "KubeProxyConfiguration", ...QUIRKS.kubeProxy },
  ]
    .map((document) => stringify(document))
    .join("---\n");

const podRange = (host) => `10.244.${ADDRESSES[host].split(".").at(-1)}.0/24`;

/** Stands in for a CNI add-on: a fixed range for each host, and routes to the others at every boot. */
export async function installPodNetwork(host) {
  const ipam = {
    type: "host-local",
    dataDir: "/run/cni-ipam",
    ranges: [[{ subnet: podRange(host) }]],
    routes: [{ dst: "0.0.0.0/0" }],
  };
  const routes = HOSTS.filter((other) => other !== host).map(
    (other) => `ExecStart=ip route replace ${podRange(other)} via ${ADDRESSES[other]}`,
  );
  await putFiles(host, {
    "/etc/cni/net.d/10-lab.conflist": JSON.stringify({
      cniVersion: "0.4.0",
      name: "lab",
      plugins: [{ type: "ptp", ipam }],
    }),
    "/etc/systemd/system/pod-routes.service": unit(
      `[Service]\nType=oneshot\nRemainAfterExit=yes\n${routes.join("\n")}`,
    ),
  });
  await ssh(host, "systemctl enable -q --now pod-routes");
}
