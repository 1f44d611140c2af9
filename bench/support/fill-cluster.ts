import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";

/** etcd's limit for one transaction. */
const BATCH = 128;
const NAMESPACES = 50;
const DAY_MS = 86_400_000;

const base64 = (text) => Buffer.from(text).toString("base64");
const allTrue = (...types) => types.map((type) => ({ type, status: "True" }));

/** One of each through the API, so that they have the server's defaults and managed fields. */
async function models(must) {
  const made = async (collection, object, status?) => {
    const path = `${collection}/${object.metadata.name}`;
    const created = await must("POST", collection, object);
    const whole = status ? await must("PATCH", `${path}/status`, { status }) : created;
    await must("DELETE", `${path}?gracePeriodSeconds=0`);
    return whole;
  };
  const capacity = { cpu: "16", memory: "64Gi", pods: "110" };
  const resources = { requests: { cpu: "100m", memory: "128Mi" }, limits: { memory: "256Mi" } };
  const container = { name: "main", image: "web:1", ports: [{ containerPort: 8080 }], resources };
  const state = { running: { startedAt: new Date().toISOString() } };
  // No kubelet renews the leases.
  const renewTime = new Date(Date.now() + DAY_MS).toISOString().replace("Z", "000Z");
  const metadata = { name: "model", labels: { app: "web" } };
  return {
    node: await made("/api/v1/nodes", { metadata }, { capacity, conditions: allTrue("Ready") }),
    lease: await made("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases", {
      metadata,
      spec: { leaseDurationSeconds: 40, renewTime },
    }),
    pod: await made(
      "/api/v1/namespaces/default/pods",
      { metadata, spec: { containers: [container] } },
      {
        phase: "Running",
        conditions: allTrue("Initialized", "Ready", "ContainersReady", "PodScheduled"),
        containerStatuses: [{ name: "main", image: "web:1", imageID: "", ready: true, restartCount: 0, state }],
      },
    ),
  };
}

function copyOf(model, name, namespace = model.metadata.namespace, spec = {}) {
  const metadata = { ...model.metadata, name, namespace, uid: randomUUID(), resourceVersion: undefined };
  return { ...model, metadata, spec: { ...model.spec, ...spec } };
}

/** Ready nodes with their leases, and ten ready pods on each. Written straight to etcd, which saves minutes. */
export async function fillCluster({ server, must }, nodes) {
  const { node, lease, pod } = await models(must);
  for (let index = 0; index < NAMESPACES; index++)
    await must("POST", "/api/v1/namespaces", { metadata: { name: `team-${index}` } });
  const entries = Array.from({ length: nodes }, (_, index) => {
    const [name, namespace] = [`w-${index}`, `team-${index % NAMESPACES}`];
    const pods = Array.from({ length: 10 }, (_, number) => `web-${index}-${number}`);
    return [
      [`minions/${name}`, copyOf(node, name, undefined, { taints: [] })],
      [`leases/kube-node-lease/${name}`, copyOf(lease, name)],
      ...pods.map((each) => [`pods/${namespace}/${each}`, copyOf(pod, each, namespace, { nodeName: name })]),
    ];
  }).flat();

  await server.kill();
  for (let from = 0; from < entries.length; from += BATCH) {
    const success = entries.slice(from, from + BATCH).map(([key, object]) => ({
      requestPut: { key: base64(`/registry/${key}`), value: base64(JSON.stringify(object)) },
    }));
    const response = await fetch(`${server.etcdUrl}/v3/kv/txn`, { method: "POST", body: JSON.stringify({ success }) });
    assert.ok(response.ok, await response.text());
  }
  await server.start();
}
