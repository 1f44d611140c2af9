import { stringify } from "yaml";
import { kubectl } from "./clients.ts";
import { waitForCluster } from "./health.ts";
import { haproxyConfig } from "./hub.ts";
import { ETCD_SSL, installEtcdUnits } from "./kubespray-etcd.ts";
import { QUIRKS } from "./inventory.ts";
import { ADDRESSES, CONTROL_PLANES, HOSTS, HUB, REGISTRY, WORKERS } from "./layout.ts";
import {
  IGNORE_PREFLIGHT,
  installKubernetes,
  installPodNetwork,
  KUBELET_UNIT,
  kubeadmConfig,
  kubeletUnit,
} from "./node-setup.ts";
import { putFiles, ssh } from "./ssh.ts";

const LOCAL_API = "127.0.0.1:6443";
const [FIRST, ...OTHERS] = CONTROL_PLANES;

// kubespray's kubelet reads its own two files, not those that kubeadm writes.
const kubeletFiles = (host) => ({
  [KUBELET_UNIT]: kubeletUnit(
    "EnvironmentFile=-/etc/kubernetes/kubelet.env\nExecStart=/usr/local/bin/kubelet $KUBELET_ADDRESS $KUBELET_HOSTNAME $KUBELET_ARGS",
  ),
  "/etc/kubernetes/kubelet.env": `KUBELET_ADDRESS="--node-ip=${ADDRESSES[host]}"
KUBELET_HOSTNAME="--hostname-override=${host}"
KUBELET_ARGS="--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --config=/etc/kubernetes/kubelet-config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf"
`,
});

const localProxyFiles = {
  "/etc/haproxy/haproxy.cfg": haproxyConfig(LOCAL_API),
  "/etc/kubernetes/manifests/haproxy.yml": stringify({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "haproxy", namespace: "kube-system", labels: { "k8s-app": "kube-haproxy" } },
    spec: {
      hostNetwork: true,
      priorityClassName: "system-node-critical",
      containers: [
        {
          name: "haproxy",
          image: `${REGISTRY}/haproxy:2.6`,
          command: ["haproxy", "-db", "-f", "/usr/local/etc/haproxy/haproxy.cfg"],
          volumeMounts: [{ name: "etc-haproxy", mountPath: "/usr/local/etc/haproxy", readOnly: true }],
        },
      ],
      volumes: [{ name: "etc-haproxy", hostPath: { path: "/etc/haproxy" } }],
    },
  }),
};

const clusterSettings = {
  clusterName: "cluster.local",
  certificatesDir: "/etc/kubernetes/ssl",
  controlPlaneEndpoint: `${ADDRESSES[FIRST]}:6443`,
  apiServer: {
    ...QUIRKS.kubeadm.apiServer,
    certSANs: ["localhost", "127.0.0.1", HUB, ...CONTROL_PLANES.flatMap((host) => [host, ADDRESSES[host]])],
  },
  etcd: {
    external: {
      endpoints: CONTROL_PLANES.map((host) => `https://${ADDRESSES[host]}:2379`),
      caFile: `${ETCD_SSL}/ca.pem`,
      certFile: `${ETCD_SSL}/node-${FIRST}.pem`,
      keyFile: `${ETCD_SSL}/node-${FIRST}-key.pem`,
    },
  },
};

async function prepareHost(host, version) {
  await installKubernetes(host, version, kubeletFiles(host));
  await installPodNetwork(host);
  // The link lets the kubelet start from kubeadm's file; it becomes a file of its own once the host has joined.
  await ssh(
    host,
    "cd /etc/kubernetes; mkdir -p ssl; ln -s /etc/kubernetes/ssl pki; ln -s /var/lib/kubelet/config.yaml kubelet-config.yaml",
  );
}

const useLocalApi = (host) =>
  ssh(
    host,
    `cd /etc/kubernetes
    cp --remove-destination /var/lib/kubelet/config.yaml kubelet-config.yaml
    sed -i 's,server: .*,server: https://${LOCAL_API},' *.conf
    systemctl restart kubelet`,
  );

/** From hosts with a runtime to the layout that kubespray leaves when it has no external load balancer. */
export async function installLikeKubespray(version) {
  await Promise.all([installEtcdUnits(), ...HOSTS.map((host) => prepareHost(host, version))]);
  const configFile = "/etc/kubernetes/kubeadm-config.yaml";
  await Promise.all(
    CONTROL_PLANES.map((host) => putFiles(host, { [configFile]: kubeadmConfig(version, clusterSettings) })),
  );
  const printed = await ssh(FIRST, `kubeadm init --config ${configFile} --upload-certs ${IGNORE_PREFLIGHT}`);
  const [certificateKey] = /--certificate-key \w+/.exec(printed);
  const proxyConfig = await kubectl("get", "configmap", "kube-proxy", "-n", "kube-system", "-o", "yaml");
  await kubectl("replace", "-f", "-", { input: proxyConfig.replace(/server: .*/, `server: https://${LOCAL_API}`) });
  await kubectl("delete", "pods", "-n", "kube-system", "-l", "k8s-app=kube-proxy", "--wait=false");

  const join = `${(await ssh(FIRST, "kubeadm token create --print-join-command")).trim()} ${IGNORE_PREFLIGHT}`;
  await Promise.all([
    ...OTHERS.map((host) => ssh(host, `${join} --control-plane ${certificateKey}`)),
    ...WORKERS.map((host) => ssh(host, join).then(() => putFiles(host, localProxyFiles))),
  ]);
  await Promise.all(HOSTS.map(useLocalApi));
  await waitForCluster();
}
