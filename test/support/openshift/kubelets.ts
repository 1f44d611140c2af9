import { randomUUID } from "node:crypto";
import { condition, NODES } from "./client.ts";

const LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
const CAPACITY = { cpu: "8", memory: "32Gi", pods: "100" };
/** Long, so that a busy machine does not make a node look dead. */
const LEASE_SECONDS = 600;

const leaseAt = (time) => ({
  leaseDurationSeconds: LEASE_SECONDS,
  renewTime: new Date(time).toISOString().replace("Z", "000Z"),
});

/** Plays the kubelets of a server that has none. A pod's command is recorded in `commands`, and never run. */
export function kubelets(api) {
  const running = new Set();
  const commands = [];
  const settings = { starts: true, failing: undefined as RegExp };
  let serial = 0;

  async function start(name) {
    const nodeInfo = { kubeletVersion: "v1.34.3", bootID: randomUUID() };
    const status = { capacity: CAPACITY, allocatable: CAPACITY, nodeInfo, conditions: [condition("Ready", true)] };
    await api.patch(`${LEASES}/${name}`, { spec: leaseAt(Date.now()) });
    await api.patch(`${NODES}/${name}/status`, { status });
    running.add(name);
  }

  async function stop(name) {
    running.delete(name);
    await api.patch(`${LEASES}/${name}`, { spec: leaseAt(Date.now() - 10 * LEASE_SECONDS * 1000) });
    await api.patch(`${NODES}/${name}/status`, {
      status: { conditions: [condition("Ready", false, { status: "Unknown" })] },
    });
  }

  async function add(name, role, more = {}) {
    const labels = {
      "kubernetes.io/os": "linux",
      "kubernetes.io/hostname": name,
      [`node-role.kubernetes.io/${role}`]: "",
      ...more,
    };
    const addresses = [{ type: "InternalIP", address: `192.0.2.${++serial}` }];
    await api.create(NODES, { metadata: { name, labels }, status: { addresses } });
    // The node lifecycle controller, which does not run here, would lift the taint that admission gives a new node.
    const taints = role === "master" ? [{ key: "node-role.kubernetes.io/master", effect: "NoSchedule" }] : null;
    await api.patch(`${NODES}/${name}`, { spec: { taints } });
    await api.create(LEASES, { metadata: { name } });
    await start(name);
  }

  async function remove(name) {
    running.delete(name);
    await api.remove(`${NODES}/${name}`);
  }

  function statusFor({ spec }) {
    if (spec.restartPolicy !== "Never") return { phase: "Running", conditions: [condition("Ready", true)] };
    const [{ name, image, command, env }] = spec.containers;
    commands.push({ node: spec.nodeName, command, env: Object.fromEntries(env.map((one) => [one.name, one.value])) });
    const fails = settings.failing?.test(command.at(-1));
    const terminated = fails ? { exitCode: 1, message: "no space left on device" } : { exitCode: 0 };
    const containerStatuses = [{ name, image, imageID: "", ready: false, restartCount: 0, state: { terminated } }];
    return { phase: fails ? "Failed" : "Succeeded", containerStatuses };
  }

  async function reconcile() {
    for (const pod of await api.list("/api/v1/pods")) {
      const { metadata, spec, status } = pod;
      const path = `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
      if (!running.has(spec.nodeName)) continue;
      if (metadata.deletionTimestamp) await api.remove(path);
      else if (status.phase === "Pending" && settings.starts)
        await api.patch(`${path}/status`, { status: statusFor(pod) });
    }
  }

  return { add, remove, start, stop, commands, settings, reconcile };
}
