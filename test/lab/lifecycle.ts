import { join } from "node:path";
import { missingFor } from "../support/layers.ts";
import { etcdDir, installPrograms, KUBERNETES_VERSIONS, kubernetesDir } from "../support/tools.ts";
import { removeTree, writeTree } from "./files.ts";
import { hubRuns, resetMirror, startHub, stopHub } from "./hub.ts";
import { registryFiles } from "./images.ts";
import { inventoryText } from "./inventory.ts";
import { ADDRESSES, HOSTS, liveDir, operatorDir, originFile } from "./layout.ts";
import { mirrorFiles } from "./mirror.ts";
import { hostRoot, sshKeys, toolsRoot } from "./parts.ts";
import { killHosts, powerOn, removeCgroup } from "./power.ts";
import { knownHosts } from "./ssh.ts";

/** Fetches and builds whatever is not in the cache yet. */
async function prepare() {
  const missing = missingFor("cluster");
  if (missing.length > 0) throw new Error(`This machine cannot host the lab. It needs: ${missing.join("; ")}.`);
  await installPrograms({ ip: "iproute2", ssh: "openssh-client" });
  const sources = [hostRoot(), toolsRoot(), etcdDir(), ...KUBERNETES_VERSIONS.map((version) => kubernetesDir(version))];
  await Promise.all([...sources, sshKeys(), mirrorFiles(), registryFiles()]);
}

/** Removes every process, mount, namespace, cgroup and disk of the lab, in whatever state it is. The cache stays. */
export async function down() {
  await killHosts(...Object.keys(ADDRESSES));
  await stopHub();
  await removeCgroup();
  await removeTree(liveDir);
}

/** Leaves a running hub, and no hosts. */
export async function clear() {
  await prepare();
  if (hubRuns()) {
    await killHosts(...Object.keys(ADDRESSES));
    await removeTree(join(liveDir, "hosts"), operatorDir, originFile);
  } else {
    await down();
    await startHub();
  }
  await resetMirror();
}

export async function bootBlank(vars) {
  await clear();
  await writeTree(operatorDir, { "inventory.yaml": inventoryText(vars), known_hosts: knownHosts() });
  await powerOn(...HOSTS);
}
