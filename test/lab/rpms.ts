import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { run, sh } from "../support/processes.ts";
import { cached, kubernetesDir } from "../support/tools.ts";
import { removeTree, sourceFingerprint, writeTree } from "./files.ts";
import { MIRROR, mirrorDir } from "./layout.ts";
import { rpmRoot } from "./parts.ts";
import { installSmall, PACKAGES, repositoryOf } from "./small-cluster.ts";
import { putFiles, ssh } from "./ssh.ts";

export const DNF_SOURCE = "/etc/yum.repos.d/kubernetes.repo";

const specOf = (name, version) => `%define _binary_payload w1.gzdio
%define _build_id_links none
%define __os_install_post %nil
Name: ${name}
Version: ${version}
Release: 150500.1.1
Summary: ${name}
License: Apache-2.0
AutoReqProv: no
%description
%install
install -D /build/${name} %{buildroot}/usr/bin/${name}
%files
/usr/bin/${name}
`;

const builtRpms = (version) =>
  cached(`rpms-${version}-${sourceFingerprint("rpms.ts")}`, async (dir) => {
    const [root, bin] = await Promise.all([rpmRoot(), kubernetesDir(version)]);
    const build = join(root, "build");
    await removeTree(build);
    await writeTree(build, Object.fromEntries(PACKAGES.map((name) => [`${name}.spec`, specOf(name, version)])));
    await run("cp", [...PACKAGES.map((name) => join(bin, name)), build]);
    const script = "rpmbuild -bb --quiet -D '_topdir /build' /build/*.spec; createrepo_c -q /build/RPMS";
    await run("chroot", [root, "sh", "-ec", script]);
    await sh('mv "$build"/RPMS/* "$dir"; rm -r "$build"', { build, dir });
  });

/** Serves a release's rpms as pkgs.k8s.io lays them out, until the next restore. */
export async function serveRpms(version) {
  const dir = join(mirrorDir, repositoryOf(version, "rpm"));
  await mkdir(dir, { recursive: true });
  await run("cp", ["-al", `${await builtRpms(version)}/.`, dir]);
}

// The repository is as upstream's guide writes it, but for its signatures.
const dnfFiles = (version) => ({
  "/etc/rpm/macros": "%_dbpath /var/lib/rpm\n",
  "/etc/dnf/vars/releasever": "12\n",
  [DNF_SOURCE]: `[kubernetes]
name=Kubernetes
baseurl=${MIRROR}/${repositoryOf(version, "rpm")}/
enabled=1
gpgcheck=0
exclude=kubelet kubeadm kubectl cri-tools kubernetes-cni
`,
});

/** The small cluster, on hosts that get Debian's dnf first. */
export async function installSmallFromRpms(version) {
  await serveRpms(version);
  await run("tar", [
    "-cf",
    join(mirrorDir, "dnf.tar"),
    "--exclude=usr/share/doc",
    "-C",
    await rpmRoot(),
    "usr",
    "etc/dnf",
  ]);
  await installSmall(version, async (host) => {
    await ssh(host, `curl -sSf ${MIRROR}/dnf.tar | tar -xC / --skip-old-files; ldconfig`);
    await putFiles(host, dnfFiles(version));
    await ssh(host, `dnf -qy install ${PACKAGES.join(" ")} --disableexcludes=kubernetes`);
  });
}
