import { mkdir, mkdtemp, rename, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { run } from "../support/processes.ts";
import { cached, coreDnsDir, ETCD_VERSION, etcdDir, KUBERNETES_VERSIONS, kubernetesDir } from "../support/tools.ts";
import { digestOf, removeTree, sourceFingerprint, writeTree } from "./files.ts";
import { hostRoot, toolsRoot, withLibrariesOf } from "./parts.ts";

const OCI = "application/vnd.oci.image";
const STORE = "docker/registry/v2";

// kubeadm's upgrade check runs `pause -v` and waits for it to end.
const PAUSE = `#!/bin/sh
[ $# = 0 ] || exit 0
trap 'exit 0' INT TERM
while :; do sleep 86400 & wait; done
`;

// Without these names nft lists protocols by number, and a kube-proxy that restarts deletes its own entries as unknown.
const PROTOCOLS = "tcp 6 TCP\nudp 17 UDP\nsctp 132 SCTP\n";

// kubeadm's Corefile has two options of the cache that this older CoreDNS does not know.
const START_COREDNS = `#!/bin/busybox sh
/bin/busybox grep -v '^ *disable ' "$2" >/dev/shm/Corefile
exec coredns -conf /dev/shm/Corefile
`;

/** Stores what `write` puts in a file as a blob of the registry in `dir`, and describes it. */
async function addBlob(dir, kind, write) {
  const scratch = await mkdtemp(join(dir, "blob-"));
  const file = join(scratch, "data");
  await write(file, scratch);
  const [digest, { size }] = await Promise.all([digestOf(file), stat(file)]);
  const folder = join(dir, STORE, "blobs/sha256", digest.slice(0, 2), digest);
  await mkdir(folder, { recursive: true });
  await rename(file, join(folder, "data"));
  await removeTree(scratch);
  return { mediaType: `${OCI}.${kind}`, digest: `sha256:${digest}`, size };
}

const addJson = (dir, kind, value) => addBlob(dir, `${kind}.v1+json`, (file) => writeFile(file, JSON.stringify(value)));

/** A layer of `files` as for writeTree, in which `{copy}` names a file of this machine. */
const addLayer = (dir, files) =>
  addBlob(dir, "layer.v1.tar", async (file, scratch) => {
    const root = join(scratch, "root");
    await writeTree(root, Object.fromEntries(Object.entries<any>(files).filter(([, value]) => !value.copy)));
    for (const [name, { copy }] of Object.entries<any>(files)) {
      if (copy) await run("install", ["-D", copy, join(root, name)]);
    }
    await run("install", ["-d", "-m", "1777", join(root, "tmp")]);
    await run("tar", ["--mtime=@0", "--sort=name", "-cf", file, "-C", root, "."]);
  });

async function addImage(dir, name, tags, layers, command = {}) {
  const config = await addJson(dir, "config", {
    architecture: "amd64",
    os: "linux",
    config: { Env: ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"], ...command },
    rootfs: { type: "layers", diff_ids: layers.map((layer) => layer.digest) },
  });
  const manifest = { schemaVersion: 2, mediaType: `${OCI}.manifest.v1+json`, config, layers };
  const { digest } = await addJson(dir, "manifest", manifest);
  const links = [
    ...[config, ...layers].map((blob) => [`_layers/${blob.digest.replace(":", "/")}/link`, blob.digest]),
    [`_manifests/revisions/${digest.replace(":", "/")}/link`, digest],
    ...tags.map((tag) => [`_manifests/tags/${tag}/current/link`, digest]),
  ];
  await writeTree(join(dir, STORE, "repositories", name), Object.fromEntries(links));
}

const programs = (from, ...names) =>
  Object.fromEntries(names.map((name) => [`usr/local/bin/${name}`, { copy: join(from, name) }]));

async function withItsLibraries(root, program) {
  const [loader, ...args] = withLibrariesOf(root, program);
  const listed = (await run(loader, ["--list", ...args])).matchAll(/^\s*(lib\S+) => (\S+)/gm);
  const libraries = [...listed].map(([, name, copy]) => [`lib/x86_64-linux-gnu/${name}`, { copy }]);
  return { [program]: { copy: join(root, program) }, ...Object.fromEntries(libraries) };
}

async function addBusybox(dir, tools) {
  const busybox = join(tools, "bin/busybox");
  const applets = (await run(busybox, ["--list"])).trim().split("\n");
  const layer = await addLayer(dir, {
    ...Object.fromEntries(applets.map((name) => [`bin/${name}`, { link: "busybox" }])),
    "bin/busybox": { copy: busybox },
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
    pause: { text: PAUSE, mode: 0o755 },
  });
  await addImage(dir, "busybox", ["1.37"], [layer], { Cmd: ["sh"] });
  await addImage(dir, "pause", ["3.10", "3.10.1"], [layer], { Entrypoint: ["/pause"] });
}

async function addAll(dir) {
  const [tools, host] = await Promise.all([toolsRoot(), hostRoot()]);
  const library = (name) => ({ copy: join(tools, "lib/x86_64-linux-gnu", name) });
  const libcNames = ["libc.so.6", "libresolv.so.2", "libpthread.so.0", "libdl.so.2"];
  const libc = await addLayer(dir, {
    "lib64/ld-linux-x86-64.so.2": library("ld-linux-x86-64.so.2"),
    ...Object.fromEntries(libcNames.map((name) => [`lib/x86_64-linux-gnu/${name}`, library(name)])),
  });
  const add = async (name, tags, files) => addImage(dir, name, tags, [libc, await addLayer(dir, files)]);
  const nft = await withItsLibraries(host, "usr/sbin/nft");
  const haproxy = await withItsLibraries(tools, "usr/sbin/haproxy");
  const etcd = programs(await etcdDir(), "etcd", "etcdctl", "etcdutl");
  async function addKubernetes(version) {
    const bin = await kubernetesDir(version);
    for (const name of ["kube-apiserver", "kube-controller-manager", "kube-scheduler"]) {
      await add(name, [`v${version}`], programs(bin, name));
    }
    await add("kube-proxy", [`v${version}`], { ...programs(bin, "kube-proxy"), ...nft, "etc/protocols": PROTOCOLS });
  }
  await Promise.all([
    ...KUBERNETES_VERSIONS.map(addKubernetes),
    // The second tag lets a test change etcd's image.
    add("etcd", [`${ETCD_VERSION}-0`, `${ETCD_VERSION}-1`], etcd),
    add("haproxy", ["2.6"], haproxy),
    addBusybox(dir, tools),
  ]);
}

/** The registry's storage folder, with images made from the programs. */
export const registryFiles = () => cached(`registry-${sourceFingerprint("images.ts")}`, addAll);

/** Adds one CoreDNS to the registry, under the tags that kubeadm asks for. Only the soak needs it. */
export async function serveCoreDns(tags) {
  const [dir, tools, bin] = await Promise.all([registryFiles(), toolsRoot(), coreDnsDir()]);
  const layer = await addLayer(dir, {
    ...programs(bin, "coredns"),
    "bin/busybox": { copy: join(tools, "bin/busybox") },
    start: { text: START_COREDNS, mode: 0o755 },
  });
  await addImage(dir, "coredns", tags, [layer], { Entrypoint: ["/start"] });
}
