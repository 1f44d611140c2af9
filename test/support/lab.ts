// What cluster tests and the benchmark use of the lab. docs/lab.md describes each name.
export { installByTheBook } from "../lab/by-the-book.ts";
export { fetchKubeconfig, keelhaul, kubectl, kubectlJson, labEnvironment, tryKubectl } from "../lab/clients.ts";
export { waitForCluster } from "../lab/health.ts";
export { serveFile } from "../lab/hub.ts";
export { editInventory, readInventory } from "../lab/inventory.ts";
export * from "../lab/layout.ts";
export { down } from "../lab/lifecycle.ts";
export { RELEASES } from "../lab/mirror.ts";
export { attemptInLab, runInLab, spawnInLab } from "../lab/network.ts";
export { currentBoot, isOn, powerCycle, powerOff, powerOn } from "../lab/power.ts";
export { removeSnapshot, restore, save } from "../lab/snapshots.ts";
export { putFiles, ssh, trySsh } from "../lab/ssh.ts";
export { saveAs, useLab } from "../lab/states.ts";
export { until } from "./processes.ts";
