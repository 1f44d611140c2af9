import { link, mkdir, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { run } from "../support/processes.ts";
import { cached, ETCD_VERSION, etcdDir, KUBERNETES_VERSIONS, kubernetesDir, sha256 } from "../support/tools.ts";
import { digestOf, sourceFingerprint } from "./files.ts";
import { CNI_PLUGINS_VERSION, CONTAINERD_VERSION, RUNC_VERSION, toolsRoot } from "./parts.ts";

/** Paths on the mirror. Below their first folder they are upstream's. */
export const RELEASES = {
  kubernetes: (version, program) => `kubernetes/release/v${version}/bin/linux/amd64/${program}`,
  containerd: `containerd/v${CONTAINERD_VERSION}/containerd-${CONTAINERD_VERSION}-linux-amd64.tar.gz`,
  runc: `runc/v${RUNC_VERSION}/runc.amd64`,
  cni: `cni/v${CNI_PLUGINS_VERSION}/cni-plugins-linux-amd64-v${CNI_PLUGINS_VERSION}.tgz`,
  etcd: `etcd/v${ETCD_VERSION}/etcd-v${ETCD_VERSION}-linux-amd64.tar.gz`,
};

const sumLine = async (file) => `${await digestOf(file)}  ${basename(file)}\n`;

async function addFile(source, file) {
  await mkdir(dirname(file), { recursive: true });
  await link(source, file);
}

async function addArchive(file, sumFile, ...tarArgs) {
  await mkdir(dirname(file), { recursive: true });
  await run("tar", ["--use-compress-program", "gzip -1", "-cf", file, ...tarArgs]);
  await writeFile(sumFile, await sumLine(file));
}

async function addKubernetes(dir, version) {
  for (const program of ["kubeadm", "kubelet", "kubectl"]) {
    const file = join(dir, RELEASES.kubernetes(version, program));
    await addFile(join(await kubernetesDir(version), program), file);
    await writeFile(`${file}.sha256`, await digestOf(file));
  }
}

async function addRuntime(dir) {
  const usr = join(await toolsRoot(), "usr");
  const [containerd, cni, runc] = [RELEASES.containerd, RELEASES.cni, RELEASES.runc].map((path) => join(dir, path));
  const programs = ["containerd", "containerd-shim-runc-v2", "ctr"].map((name) => `bin/${name}`);
  await addArchive(containerd, `${containerd}.sha256sum`, "-C", usr, ...programs);
  await addArchive(cni, `${cni}.sha256`, "-C", join(usr, "lib/cni"), ".");
  await addFile(join(usr, "sbin/runc"), runc);
  // Upstream's list covers every architecture, so a reader has to pick its line.
  await writeFile(join(dirname(runc), "runc.sha256sum"), `${sha256("")}  runc.arm64\n${await sumLine(runc)}`);
}

async function addEtcd(dir) {
  const file = join(dir, RELEASES.etcd);
  const inFolder = `--transform=s,^\\.,${basename(file, ".tar.gz")},`;
  await addArchive(file, join(dirname(file), "SHA256SUMS"), "-C", await etcdDir(), inFolder, ".");
}

/** The folder that the hub serves over HTTP. */
export const mirrorFiles = () =>
  cached(`mirror-${sourceFingerprint("mirror.ts")}`, (dir) =>
    Promise.all([addRuntime(dir), addEtcd(dir), ...KUBERNETES_VERSIONS.map((version) => addKubernetes(dir, version))]),
  );
