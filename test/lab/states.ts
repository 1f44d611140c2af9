import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { KUBERNETES_VERSIONS, projectRoot } from "../support/tools.ts";
import { installByTheBook } from "./by-the-book.ts";
import { keelhaul } from "./clients.ts";
import { fingerprint, sourceFingerprint } from "./files.ts";
import { releaseOldLeaders, waitForCluster } from "./health.ts";
import { hubRuns } from "./hub.ts";
import { accessVars, installVars, inventoryText } from "./inventory.ts";
import { installLikeKubespray } from "./kubespray.ts";
import { DEFAULT_VERSION, ENDPOINT, HOSTS, originFile } from "./layout.ts";
import { bootBlank } from "./lifecycle.ts";
import { installRuntime } from "./node-setup.ts";
import { isOn } from "./power.ts";
import { hasSnapshot, listSnapshots, removeSnapshot, restore, save } from "./snapshots.ts";

/** Of each cached state, so that checkouts with different code do not evict each other's at once. */
const SNAPSHOTS_KEPT = 4;

const installRuntimes = () => Promise.all(HOSTS.map(installRuntime));

function productFingerprint() {
  const entries = ["src", "workflows"]
    .map((name) => join(projectRoot, name))
    .filter(existsSync)
    .flatMap((dir) => readdirSync(dir, { recursive: true, withFileTypes: true }));
  const files = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  return fingerprint(...files.sort((a, b) => a.localeCompare(b)).map((file) => readFileSync(file, "utf8")));
}

async function install(_version, stdio) {
  const { code, output } = await keelhaul(["run", "install", "--yes"], stdio && { stdio });
  if (code !== 0) throw new Error(`keelhaul run install exited ${code}.\n${output.slice(-6000)}`);
  await waitForCluster();
}

/** `sources` tells whether a snapshot is still current; a state without it is not cached. */
const STATES = {
  blank: { vars: installVars, build: async () => {} },
  runtime: { vars: installVars, build: installRuntimes },
  installed: { vars: installVars, build: install, sources: productFingerprint },
  "by-the-book": {
    vars: (version) => ({ ...accessVars(version), control_plane_endpoint: ENDPOINT }),
    build: (version) => installRuntimes().then(() => installByTheBook(version)),
    sources: () => sourceFingerprint("node-setup.ts", "by-the-book.ts"),
  },
  kubespray: {
    vars: accessVars,
    build: (version) => installRuntimes().then(() => installLikeKubespray(version)),
    sources: () => sourceFingerprint("node-setup.ts", "kubespray.ts", "kubespray-etcd.ts"),
  },
};

function snapshotName(state, version) {
  const { vars, sources } = STATES[state];
  return `${state}-${version}-${fingerprint(sourceFingerprint("host-files.ts"), inventoryText(vars(version)), sources?.())}`;
}

/** Saves the running cluster as the cached form of a state, for a caller that has just built it by itself. */
export async function saveAs(state, { version = DEFAULT_VERSION } = {}) {
  await save(snapshotName(state, version));
  writeFileSync(originFile, snapshotName(state, version));
  const ofState = listSnapshots().filter((name) => name.startsWith(`${state}-${version}-`));
  for (const name of ofState.slice(SNAPSHOTS_KEPT)) await removeSnapshot(name);
}

const cameFrom = (name) =>
  hubRuns() && HOSTS.every(isOn) && existsSync(originFile) && readFileSync(originFile, "utf8") === name;

/**
 * Puts the lab in one of STATES, discarding what it held, and waits until a cluster in it is healthy.
 * With `reuse`, a lab that started from that state is kept as earlier tests left it.
 */
export async function useLab(state = "blank", { version = DEFAULT_VERSION, reuse = false, stdio }: any = {}) {
  if (!Object.hasOwn(STATES, state))
    throw new Error(`The lab's states are ${Object.keys(STATES).join(", ")}, not "${state}".`);
  if (!KUBERNETES_VERSIONS.includes(version)) {
    throw new Error(`The lab has Kubernetes ${KUBERNETES_VERSIONS.join(", ")}, not ${version}.`);
  }
  const { vars, build, sources } = STATES[state];
  const name = snapshotName(state, version);
  if (reuse && cameFrom(name)) {
    if (sources) await waitForCluster();
  } else if (sources && hasSnapshot(name)) {
    await restore(name);
    await releaseOldLeaders();
    await waitForCluster();
  } else {
    await bootBlank(vars(version));
    await build(version, stdio);
    if (sources) await saveAs(state, { version });
  }
  writeFileSync(originFile, name);
}
