import { mkdir, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { run } from "../support/processes.ts";
import { kubernetesDir } from "../support/tools.ts";
import { digestOf, removeTree, writeTree } from "./files.ts";
import { MIRROR, mirrorDir } from "./layout.ts";
import { installSmall, PACKAGES, repositoryOf } from "./small-cluster.ts";
import { putFiles, ssh } from "./ssh.ts";

export const APT_SOURCE = "/etc/apt/sources.list.d/kubernetes.list";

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
  const dir = join(mirrorDir, repositoryOf(version, "deb"));
  await mkdir(dir, { recursive: true });
  const entries = await Promise.all([...PACKAGES, "unrelated"].map((name) => buildDeb(dir, name, version)));
  await writeFile(join(dir, "Packages"), entries.join("\n"));
}

/** The small cluster, from held debs. */
export async function installSmallFromDebs(version) {
  await serveDebs(version);
  await installSmall(version, async (host) => {
    await putFiles(host, { [APT_SOURCE]: `deb [trusted=yes] ${MIRROR}/${repositoryOf(version, "deb")}/ /\n` });
    const names = PACKAGES.join(" ");
    await ssh(
      host,
      `: >/etc/apt/sources.list; apt-get -q update; apt-get -qy install ${names}; apt-mark hold ${names}`,
    );
  });
}
