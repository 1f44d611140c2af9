import { waitForCluster } from "./health.ts";
import { editInventory } from "./inventory.ts";
import { IGNORE_PREFLIGHT, installKubernetes, installPodNetwork, KUBELET_UNIT, kubeadmConfig } from "./node-setup.ts";
import { putFiles, ssh } from "./ssh.ts";

export const SMALL = ["cp-1", "w-1"];
export const PACKAGES = ["kubeadm", "kubelet", "kubectl"];

/** Where pkgs.k8s.io keeps a release's packages of this format. */
export const repositoryOf = (version, format) => `core:/stable:/v${version.replace(/\.\d+$/, "")}/${format}`;

/** From hosts with a runtime to cp-1 and w-1 alone, from packages and with no endpoint, as upstream's guide has it. */
export async function installSmall(version, installPackages) {
  async function prepare(host) {
    await installKubernetes(host, version);
    await ssh(
      host,
      `rm /usr/local/bin/kube*
      sed -i s,/usr/local/bin,/usr/bin, ${KUBELET_UNIT} ${KUBELET_UNIT}.d/*; systemctl daemon-reload`,
    );
    await installPackages(host);
    await installPodNetwork(host);
  }
  await Promise.all(SMALL.map(prepare));
  // The lab's own kubectl comes through the load balancer.
  const config = kubeadmConfig(version, {}).replace(/^apiServer:\n/m, "$&  certSANs: [10.77.0.1]\n");
  await putFiles("cp-1", { "/root/kubeadm.yaml": config });
  await ssh("cp-1", `kubeadm init --config /root/kubeadm.yaml ${IGNORE_PREFLIGHT}`);
  await ssh("w-1", `${(await ssh("cp-1", "kubeadm token create --print-join-command")).trim()} ${IGNORE_PREFLIGHT}`);
  editInventory((inventory) => {
    const { control_plane, workers, all } = inventory;
    control_plane.hosts = { "cp-1": control_plane.hosts["cp-1"] };
    workers.hosts = { "w-1": workers.hosts["w-1"] };
    for (const name of ["control_plane_endpoint", "kubeadm_config", "kubelet_config", "kube_proxy_config"])
      delete all.vars[name];
  });
  await waitForCluster();
}
