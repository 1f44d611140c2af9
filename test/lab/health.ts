import { until } from "../support/processes.ts";
import { tryKubectl } from "./clients.ts";
import { readInventory } from "./inventory.ts";
import { currentBoot } from "./power.ts";

const ELECTED = ["kube-controller-manager", "kube-scheduler"];

const isReady = (object) => object.status.conditions?.some(({ type, status }) => type === "Ready" && status === "True");

// After a power cut the API shows the status from before it, so only what dates from this boot counts.
function runsInThisBoot(pod) {
  const bootSecond = () => Math.floor(currentBoot(pod.spec.nodeName).time / 1000) * 1000;
  const startedSince = ({ state }) => Date.parse(state.running?.startedAt) >= bootSecond();
  return isReady(pod) && pod.status.containerStatuses.every(startedSince);
}

const heldInThisBoot = ({ spec: { holderIdentity, renewTime } }) =>
  holderIdentity && Date.parse(renewTime) >= currentBoot(holderIdentity.split("_")[0]).time;

function* problems(objects) {
  const ofKind = (kind) => objects.filter((object) => object.kind === kind);
  const inventory = readInventory();
  const controlPlanes = Object.keys(inventory.control_plane.hosts);
  const pods = ofKind("Pod").filter((pod) => pod.status.phase !== "Succeeded");
  for (const host of [...controlPlanes, ...Object.keys(inventory.workers?.hosts ?? {})]) {
    const node = ofKind("Node").find(({ metadata }) => metadata.name === host);
    if (!node || !isReady(node) || node.status.nodeInfo.bootID !== currentBoot(host).id) yield `node ${host}`;
    const staticPods = controlPlanes.includes(host) ? ["kube-apiserver", ...ELECTED] : [];
    for (const name of ["kube-proxy", ...staticPods]) {
      if (!pods.some((pod) => pod.spec.nodeName === host && pod.metadata.name.startsWith(name)))
        yield `${name} on ${host}`;
    }
  }
  for (const pod of pods) if (!runsInThisBoot(pod)) yield `pod ${pod.metadata.name}`;
  for (const name of ELECTED) {
    const lease = ofKind("Lease").find(({ metadata }) => metadata.name === name);
    if (!lease || !heldInThisBoot(lease)) yield `a leading ${name}`;
  }
}

/** Releases the leases of leaders from before a restore, whose successors would wait 15 s for them to run out. */
export async function releaseOldLeaders() {
  const query = ["get", "leases", ...ELECTED, "-n", "kube-system", "-o", "json", "--request-timeout=5s"];
  const leases = async () => {
    const { code, stdout } = await tryKubectl(...query);
    return code === 0 && JSON.parse(stdout).items;
  };
  for (const lease of await until("the API", leases, 240_000, 400)) {
    // The lease's resource version makes this fail, harmlessly, if a successor was quicker.
    const input = JSON.stringify({ ...lease, spec: { ...lease.spec, holderIdentity: "" } });
    if (!heldInThisBoot(lease)) await tryKubectl("replace", "--validate=false", "-f", "-", { input });
  }
}

/** Waits until the inventory's nodes and the pods of kube-system are Ready in this boot, and controllers have a leader. */
export async function waitForCluster(timeout = 240_000) {
  let waitingFor = [];
  const healthy = async () => {
    const query = ["get", "nodes,pods,leases", "-n", "kube-system", "-o", "json", "--request-timeout=5s"];
    const { code, stdout, stderr } = await tryKubectl(...query);
    waitingFor = code === 0 ? [...problems(JSON.parse(stdout).items)] : [`the API (${stderr.trim().slice(-300)})`];
    return waitingFor.length === 0;
  };
  await until("the cluster", healthy, timeout, 400).catch((error) => {
    throw new Error(`${error.message}: ${waitingFor.join(", ")}`, { cause: error });
  });
}
