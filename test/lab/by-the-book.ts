import { waitForCluster } from "./health.ts";
import { CONTROL_PLANES, DEFAULT_VERSION, ENDPOINT, HOSTS, WORKERS } from "./layout.ts";
import { IGNORE_PREFLIGHT, installKubernetes, installPodNetwork, kubeadmConfig } from "./node-setup.ts";
import { putFiles, ssh } from "./ssh.ts";

/**
 * From hosts with a runtime to a Ready cluster, by stock `kubeadm init` and `join`: the benchmark's baseline.
 * What may overlap does: all hosts download at once, and the workers join together.
 */
export async function installByTheBook(version = DEFAULT_VERSION) {
  const [first, ...others] = CONTROL_PLANES;
  await Promise.all(HOSTS.map((host) => installKubernetes(host, version).then(() => installPodNetwork(host))));
  await putFiles(first, { "/root/kubeadm.yaml": kubeadmConfig(version, { controlPlaneEndpoint: ENDPOINT }) });
  const printed = await ssh(first, `kubeadm init --config /root/kubeadm.yaml --upload-certs ${IGNORE_PREFLIGHT}`);
  const [certificateKey] = /--certificate-key \w+/.exec(printed);
  const join = `${(await ssh(first, "kubeadm token create --print-join-command")).trim()} ${IGNORE_PREFLIGHT}`;
  for (const host of others) await ssh(host, `${join} --control-plane ${certificateKey}`);
  await Promise.all(WORKERS.map((host) => ssh(host, join)));
  await waitForCluster();
}
