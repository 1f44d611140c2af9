import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { attempt, run, sh } from "./processes.ts";

export const projectRoot = resolve(import.meta.dirname, "../..");
export const cacheDir = resolve(process.env.KEELHAUL_LAB_DIR ?? join(homedir(), ".cache/keelhaul"));
export const KUBERNETES_VERSIONS = ["1.32.3", "1.33.4", "1.34.3"];

const KUBERNETES_PROGRAMS = [
  "kubeadm",
  "kubelet",
  "kubectl",
  "kube-apiserver",
  "kube-controller-manager",
  "kube-scheduler",
  "kube-proxy",
];

export const sha256 = (data) => createHash("sha256").update(data).digest("hex");

export const onPath = (program) => (process.env.PATH ?? "").split(":").some((dir) => existsSync(join(dir, program)));

/** Holds a machine-wide lock during `work`. It is released even if this process is killed. */
export async function withLock(name, work) {
  await mkdir(join(cacheDir, "locks"), { recursive: true });
  const holder = spawn("flock", [join(cacheDir, "locks", name), "sh", "-c", "echo; exec cat"]);
  await once(holder.stdout, "data");
  try {
    return await work();
  } finally {
    holder.stdin.end();
  }
}

/** The cached folder `name`, which `fill` makes on first use. A half-made one is never seen. */
export async function cached(name, fill) {
  const dir = join(cacheDir, "parts", name);
  if (existsSync(dir)) return dir;
  return withLock(name, async () => {
    if (existsSync(dir)) return dir;
    console.error(`Preparing ${name} in ${cacheDir}`);
    const partial = `${dir}.partial`;
    await rm(partial, { recursive: true, force: true });
    await mkdir(partial, { recursive: true });
    await fill(partial);
    await rename(partial, dir);
    return dir;
  });
}

let aptUpdated;
const apt = (...args) =>
  run("apt-get", ["-qq", "-y", "-o", "DPkg::Lock::Timeout=300", "--no-install-recommends", ...args], {
    env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" },
  });
const withApt = (work) => withLock("apt", () => (aptUpdated ??= apt("update").catch(console.error)).then(work));

/** Installs the Debian package of each missing program. Not for daemons: apt would start them. */
export async function installPrograms(packageByProgram) {
  const missing = Object.keys(packageByProgram).filter((program) => !onPath(program));
  if (missing.length > 0) await withApt(() => apt("install", ...missing.map((name) => packageByProgram[name])));
}

/** Debian packages, with those dependencies that this machine lacks, unpacked into a folder instead of installed. */
export const unpackedPackages = (name, packages) =>
  cached(name, async (dir) => {
    await mkdir(join(dir, "debs/partial"), { recursive: true });
    const download = ["--download-only", "--reinstall", "-o", `Dir::Cache::archives=${dir}/debs`];
    await withApt(() => apt("install", ...download, ...packages));
    await sh('for deb in "$dir"/debs/*.deb; do dpkg -x "$deb" "$dir"; done; rm -r "$dir/debs"', { dir });
  });

async function debianMirror() {
  const format = ["indextargets", "--format", "$(REPO_URI)", "Label: Debian"];
  const listed = async () => (await attempt("apt-get", format)).stdout.split("\n")[0];
  const mirror = (await listed()) || (await withApt(listed));
  if (!mirror) throw new Error("This machine's apt settings name no Debian mirror.");
  return mirror;
}

/** Makes a Debian root in `dir` from the mirror that this machine uses. */
export async function bootstrapDebian(dir, { suite, variant, packages }) {
  await installPrograms({ mmdebstrap: "mmdebstrap" });
  const options = ["--quiet", `--variant=${variant}`, `--include=${packages.join(",")}`];
  // Its own mount namespace, so that an interrupted run leaves no mounts.
  await run("unshare", ["--mount", "mmdebstrap", ...options, suite, dir, await debianMirror()]);
}

async function fromConda(packages, programs, dir) {
  const scratch = join(dir, "conda");
  const place = ["--root-prefix", scratch, "--prefix", join(scratch, "env")];
  await run("micromamba", ["create", "-yq", ...place, "--override-channels", "-c", "conda-forge", ...packages]);
  for (const program of programs) await rename(join(scratch, "env/bin", program), join(dir, program));
  await rm(scratch, { recursive: true });
}

function kubernetesFromConda(version, dir) {
  const packages = ["server", "node", "client"].map((part) => `kubernetes-${part}=${version}`);
  return fromConda(packages, KUBERNETES_PROGRAMS, dir);
}

/** A PATH with helm on it: this major version from conda-forge, or without micromamba, the machine's own. */
export async function pathWithHelm(major = 4) {
  if (!onPath("micromamba")) return process.env.PATH;
  const dir = await cached(`helm-${major}`, (into) => fromConda([`kubernetes-helm=${major}`], ["helm"], into));
  return `${dir}:${process.env.PATH}`;
}

export const hasCoreDns = onPath("micromamba");
export const coreDnsDir = () => cached("coredns-1.8.4", (dir) => fromConda(["coredns=1.8.4"], ["coredns"], dir));

export const hasHelm = onPath("micromamba") || onPath("helm");

async function kubernetesFromReleaseSite(version, dir) {
  const download = async (file) => {
    const response = await fetch(`https://dl.k8s.io/release/v${version}/bin/linux/amd64/${file}`);
    if (!response.ok) throw new Error(`${response.url} answered ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  };
  for (const program of KUBERNETES_PROGRAMS) {
    const [binary, digest] = await Promise.all([download(program), download(`${program}.sha256`)]);
    if (sha256(binary) !== String(digest).trim()) throw new Error(`${program} ${version} has the wrong checksum`);
    await writeFile(join(dir, program), binary, { mode: 0o755 });
  }
}

/** The folder with kubeadm, kubelet, kubectl and the control plane's programs. */
export const kubernetesDir = (version = "1.34.3") =>
  cached(`kubernetes-${version}`, (dir) =>
    (onPath("micromamba") ? kubernetesFromConda : kubernetesFromReleaseSite)(version, dir),
  );

export const ETCD_VERSION = "3.5.16";

/** The folder with etcd, etcdctl and etcdutl. Debian 12's own etcd is too old, so they come from Debian 13. */
export const etcdDir = () =>
  cached(`etcd-${ETCD_VERSION}`, async (dir) => {
    const packages = ["etcd-server", "etcd-client"];
    await bootstrapDebian(join(dir, "root"), { suite: "trixie", variant: "extract", packages });
    await sh('cd "$dir"; mv root/usr/bin/etcd root/usr/bin/etcdctl root/usr/bin/etcdutl .; rm -r root', { dir });
  });

/** A root folder with sshd and sudo. */
export async function sshdRoot() {
  await installPrograms({ ssh: "openssh-client", openssl: "openssl" });
  return unpackedPackages("sshd", ["openssh-server", "sudo"]);
}
