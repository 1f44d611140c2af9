import { mkdir, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { run } from "../support/processes.ts";
import { kubernetesDir } from "../support/tools.ts";
import { waitForCluster } from "./health.ts";
import { digestOf, removeTree, writeTree } from "./files.ts";
import { editInventory } from "./inventory.ts";
import { MIRROR, mirrorDir } from "./layout.ts";
import { IGNORE_PREFLIGHT, installKubernetes, installPodNetwork, KUBELET_UNIT, kubeadmConfig } from "./node-setup.ts";
import { putFiles, ssh } from "./ssh.ts";

export const PACKAGES = ["kubeadm", "kubelet", "kubectl"];
export const APT_SOURCE = "/etc/apt/sources.list.d/kubernetes.list";

const repositoryOf = (version) => `core:/stable:/v${version.replace(/\.\d+$/, "")}/deb`;

async function buildDeb(dir, name, version) {
  const root = join(dir, name);
  const control = `Package: ${name}\nVersion: ${version}-1.1\nArchitecture: amd64\nMaintainer: lab\nDescription: ${name}\n`;
  await writeTree(root, { "DEBIAN/control": control });
  if (PACKAGES.includes(name))
    await run("install", ["-D", join(await kubernetesDir(version), name), join(root, "usr/bin", name)]);
  await run("dpkg-deb", ["-Znone", "--build", root, `${root}.deb`]);
  await removeTree(root);
  const [{ size }, digest] = await Promise.all([stat(`${root}.deb`), digestOf(`${root}.deb`)]);
  return `${control}Filename: ./${name}.deb\nSize: ${size}\nSHA256: ${digest}\n`;
}

/** Serves a release's debs as pkgs.k8s.io lays them out, with an empty one named `unrelated`, until the next restore. */
export async function serveDebs(version) {
  const dir = join(mirrorDir, repositoryOf(version));
  await mkdir(dir, { recursive: true });
  const entries = await Promise.all([...PACKAGES, "unrelated"].map((name) => buildDeb(dir, name, version)));
  await writeFile(join(dir, "Packages"), entries.join("\n"));
}

async function installDebs(host, version) {
  await installKubernetes(host, version);
  await putFiles(host, { [APT_SOURCE]: `deb [trusted=yes] ${MIRROR}/${repositoryOf(version)}/ /\n` });
  await ssh(
    host,
    `rm /usr/local/bin/kube*; : >/etc/apt/sources.list
    sed -i s,/usr/local/bin,/usr/bin, ${KUBELET_UNIT} ${KUBELET_UNIT}.d/*; systemctl daemon-reload
    apt-get -q update; apt-get -qy install ${PACKAGES.join(" ")}; apt-mark hold ${PACKAGES.join(" ")}`,
  );
  await installPodNetwork(host);
}

/** From hosts with a runtime to cp-1 and w-1 alone, from held packages and with no endpoint, as upstream's guide has it. */
export async function installSmallFromDebs(version) {
  await serveDebs(version);
  await Promise.all(["cp-1", "w-1"].map((host) => installDebs(host, version)));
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
