import { expect, onTestFinished, test } from "vitest";
import { StepFailed } from "../../src/errors.ts";
import { judgeOnce, waitFor } from "../../src/gate/index.ts";
import { never } from "../support/hosts.ts";
import {
  addPod,
  answer,
  definition,
  faultyFront,
  must,
  newNamespace,
  setPodReady,
  sharedApiServer,
  testCluster,
} from "../support/kube.ts";
import { until } from "../support/processes.ts";

const server = sharedApiServer();

const client = (kubeconfig = server.kubeconfig) => testCluster({ kubeconfig }).reader;
const pods = (namespace, more = {}) => ({ targets: [{ kind: "Pod", namespace, selector: "app=web" }], ...more });
const names = (objects) => objects.map(({ metadata }) => metadata.name).sort();
const once = (gate, kube = client()) => judgeOnce(gate, { kube, signal: never });

/** A running gate. `says` waits until its live line matches, and fails if the gate ends first. */
function open(gate, kube = client()) {
  const deadline = new AbortController();
  const seen = { text: "", findings: undefined, notes: [], ended: false };
  const context = {
    kube,
    signal: deadline.signal,
    progress: (text, findings) => Object.assign(seen, { text, findings }),
    note: ({ text }) => seen.notes.push(text),
  };
  const result = waitFor(gate, context);
  result.catch(() => {}).finally(() => (seen.ended = true));
  onTestFinished(() => deadline.abort(new Error("the test is over")));
  return {
    result,
    seen,
    async says(pattern) {
      await until(`the gate to say ${pattern}`, () => seen.ended || pattern.test(seen.text), 20_000, 5).catch(() => {});
      expect(seen).toMatchObject({ ended: false, text: expect.stringMatching(pattern) });
    },
    expire() {
      deadline.abort(new StepFailed("timed out", { reason: "timeout" }));
      return result.catch((error) => error);
    },
  };
}

async function addNode(name, bootID, renewed = new Date()) {
  const conditions = [{ type: "Ready", status: "True" }];
  await must(server, "POST", "/api/v1/nodes", { metadata: { name }, status: { conditions, nodeInfo: { bootID } } });
  await must(server, "POST", LEASES, { metadata: { name }, spec: leaseSpec(renewed) });
}
const LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
const leaseSpec = (renewed, leaseDurationSeconds = 3600) => ({
  renewTime: renewed.toISOString().replace("Z", "000Z"),
  leaseDurationSeconds,
});

test("names with no namespace are the context's, whatever bears them elsewhere", async () => {
  const elsewhere = await newNamespace(server);
  for (const name of ["one", "two"]) await addPod(server, elsewhere, name);
  const named = { targets: [{ kind: "Pod", names: ["one", "two"] }] };
  expect(await once(named)).toMatchObject({ verdict: "pending", reason: expect.stringContaining("not found") });
  const gate = open(named);
  await gate.says(/not found/);
  for (const name of ["one", "two"]) await addPod(server, "default", name);
  expect((await gate.result).map(({ metadata }) => metadata.namespace)).toEqual(["default", "default"]);
});

test("a name that is sought in all namespaces is there while any object bears it", async () => {
  const [first, second] = [await newNamespace(server), await newNamespace(server)];
  await addPod(server, first, "twin", { ready: false });
  await addPod(server, second, "twin");
  const gate = open({ targets: [{ kind: "Pod", names: ["twin"], scope: "all" }] });
  await gate.says(/^1 of 2 ready/);
  await must(server, "DELETE", `/api/v1/namespaces/${first}/pods/twin`);
  expect(names(await gate.result)).toEqual(["twin"]);
});

test("W1: no match is pending until the expected number are Ready, and a timeout says 0 matched", async () => {
  const namespace = await newNamespace(server);
  const [doomed, gate] = [open(pods(namespace)), open(pods(namespace, { count: 2 }))];
  await doomed.says(/^0 matched/);
  expect(await doomed.expire()).toMatchObject({
    message: expect.stringContaining("0 matched"),
    detail: { reason: "timeout" },
  });
  await addPod(server, namespace, "a");
  await gate.says(/^1 matched, 2 wanted$/);
  await addPod(server, namespace, "b", { ready: false });
  await gate.says(/^1 of 2 ready; Pod .*\/b/);
  await setPodReady(server, namespace, "b");
  expect(names(await gate.result)).toEqual(["a", "b"]);
});

test("W2: a status from an older generation, or one with no pod behind it, does not pass, even with until", async () => {
  const namespace = await newNamespace(server);
  const path = `/apis/apps/v1/namespaces/${namespace}/deployments`;
  const template = { metadata: { labels: { app: "web" } }, spec: { containers: [{ name: "main", image: "app:1" }] } };
  await must(server, "POST", path, {
    metadata: { name: "web" },
    spec: { selector: { matchLabels: { app: "web" } }, template },
  });
  const status = { observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
  await must(server, "PATCH", `${path}/web/status`, { status });
  await must(server, "PATCH", `${path}/web`, { spec: { minReadySeconds: 1 } });

  const targets = [{ kind: "deploy", namespace, name: "web" }];
  const gates = [open({ targets }), open({ targets, until: { source: "true", test: () => true } })];
  for (const gate of gates) await gate.says(/generation 1/);
  await must(server, "PATCH", `${path}/web/status`, { status: { observedGeneration: 2 } });
  for (const gate of gates) await gate.says(/it has no pod/);
  await addPod(server, namespace, "web-1");
  for (const gate of gates) expect(names(await gate.result)).toEqual(["web"]);
});

test("W3: a reboot is proved by a new boot id, with no NotReady in between", async () => {
  await addNode("quick", "boot-1");
  const gate = open({ targets: [{ kind: "Node", name: "quick" }], bootIdNot: ["boot-1"] });
  await gate.says(/boot id is still boot-1/);
  await must(server, "PATCH", "/api/v1/nodes/quick/status", { status: { nodeInfo: { bootID: "boot-2" } } });
  expect(names(await gate.result)).toEqual(["quick"]);
});

test("a Ready node passes only once its lease is renewed", async () => {
  await addNode("silent", "boot-1", new Date(Date.now() - 7_200_000));
  const gate = open({ targets: [{ kind: "Node", name: "silent" }] });
  await gate.says(/last renewed its lease/);
  await must(server, "PATCH", `${LEASES}/silent`, { spec: leaseSpec(new Date()) });
  expect(names(await gate.result)).toEqual(["silent"]);
});

test("W4: the old mirror pod does not pass, and the new one only when Ready", async () => {
  const namespace = await newNamespace(server);
  const hash = (value) => ({ metadata: { annotations: { "kubernetes.io/config.hash": value } } });
  await addPod(server, namespace, "etcd", hash("old"));
  expect(await once(pods(namespace))).toMatchObject({ verdict: "ready" });
  const gate = open(pods(namespace, { hashNot: ["old"] }));
  await gate.says(/hash is still old/);
  await must(server, "DELETE", `/api/v1/namespaces/${namespace}/pods/etcd`);
  await addPod(server, namespace, "etcd", { ...hash("new"), ready: false });
  await gate.says(/Ready/);
  await setPodReady(server, namespace, "etcd");
  expect((await gate.result)[0].metadata.annotations).toEqual(hash("new").metadata.annotations);
});

const gone = { kind: "Status", code: 410, message: "too old resource version" };
test.each([
  ["goes silent", (response) => response.writeHead(200).flushHeaders()],
  ["gets 410 as its status", (response) => answer(response, 410, gone)],
  ["gets 410 as an event", (response) => answer(response, 200, { type: "ERROR", object: gone })],
  ["is reset", (response) => response.destroy()],
  ["is forbidden", (response) => answer(response, 403, { message: "cannot watch" })],
])("W5: a watch that %s is followed by a new list", async (_, fault) => {
  const namespace = await newNamespace(server);
  await addPod(server, namespace, "a", { ready: false });
  const isWatch = (url) => url.searchParams.has("watch") && url.pathname.endsWith("/pods");
  const front = await faultyFront(server, (url, response) => isWatch(url) && (fault(response), true));
  const gate = open(pods(namespace), client(front.kubeconfig));
  await until("the watch", () => front.urls.some(isWatch));
  await setPodReady(server, namespace, "a");
  expect(names(await gate.result)).toEqual(["a"]);
  expect(front.urls.filter((url) => !url.searchParams.has("watch") && url.searchParams.has("resourceVersion"))).toEqual(
    [],
  );
});

test("W7: a 500 from a change of etcd's leader does not end the gate", async () => {
  const namespace = await newNamespace(server);
  await addPod(server, namespace, "a");
  let faults = 2;
  const front = await faultyFront(
    server,
    (url, response) =>
      url.pathname.endsWith("/pods") &&
      faults-- > 0 &&
      answer(response, 500, { message: "etcdserver: leader changed" }),
  );
  expect(names(await open(pods(namespace), client(front.kubeconfig)).result)).toEqual(["a"]);
  expect(faults).toBeLessThan(0);
});

test("gates on the same objects share a watch, and a late one sees a change that the watch has not shown", async () => {
  const namespace = await newNamespace(server);
  await addPod(server, namespace, "a");
  const isWatch = (url) => url.searchParams.has("watch") && url.pathname.endsWith("/pods");
  const front = await faultyFront(
    server,
    (url, response) => isWatch(url) && (response.writeHead(200).flushHeaders(), true),
  );
  const kube = client(front.kubeconfig);
  await open(pods(namespace, { count: 2 }), kube).says(/1 matched/);
  await setPodReady(server, namespace, "a", false);
  await open(pods(namespace), kube).says(/Pod .*\/a: /);
  expect(front.urls.filter(isWatch)).toHaveLength(1);
});

test("a gate outlasts a restart of the API server, and counts no time as stable while it is cut off", async () => {
  const namespace = await newNamespace(server);
  await addPod(server, namespace, "a");
  const gate = open(pods(namespace, { stableFor: 2000 }));
  await gate.says(/not yet for 2s/);
  await server.kill();
  await gate.says(/does not answer/);
  await server.start();
  await gate.says(/not yet for 2s/);
  expect(names(await gate.result)).toEqual(["a"]);
});

test("a kind that is not served yet keeps waiting", async () => {
  const namespace = await newNamespace(server);
  const gate = open({ targets: [{ kind: "Gadget", namespace }] });
  await gate.says(/does not serve the kind Gadget/);
  await must(server, "POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition("Gadget"));
  await gate.says(/0 matched/);
  await must(server, "POST", `/apis/example.test/v1/namespaces/${namespace}/gadgets`, {
    apiVersion: "example.test/v1",
    kind: "Gadget",
    metadata: { name: "g" },
    status: { conditions: [{ type: "Ready", status: "True" }] },
  });
  expect(names(await gate.result)).toEqual(["g"]);
});

test("counts, names, nodes and absence", async () => {
  const namespace = await newNamespace(server);
  await addPod(server, namespace, "a", { nodeName: "n-1" });
  await addPod(server, namespace, "b", { nodeName: "n-2", ready: false });
  const kube = client();
  const verdictOf = async (more) => {
    const { verdict, reason } = await once(pods(namespace, more), kube);
    return `${verdict}: ${reason}`;
  };
  expect(await verdictOf({ atLeast: 1 })).toBe("ready: 1 of 2 ready");
  expect(await verdictOf({ atLeast: 2 })).toMatch(/^pending: 1 ready, at least 2/);
  expect(await verdictOf({ count: 1 })).toMatch(/^pending: 2 matched, 1 wanted/);
  expect(await verdictOf({ onNodes: ["n-1"] })).toMatch(/^ready/);
  expect(await verdictOf({ onNodes: ["n-1", "n-2", "n-3"] })).toMatch(/^pending: none is ready on n-2, n-3/);
  expect(await verdictOf({ absent: true })).toMatch(/^pending: 2 left/);
  expect(await verdictOf({ targets: [{ kind: "Pod", namespace, names: ["a", "c"] }] })).toMatch(/Pod c not found/);
  expect(await verdictOf({ targets: [{ kind: "Pod", namespace, name: "c" }], absent: true })).toMatch(/^ready/);
  expect(await verdictOf({ targets: [{ kind: "Deploymnt", namespace }], absent: true })).toMatch(/^unknown/);
});

test("a terminal state, fail_if and a bad field selector each end the wait at once", async () => {
  const namespace = await newNamespace(server);
  await addPod(server, namespace, "a", { ready: false });
  await expect(open(pods(namespace, { failIf: { source: "true", test: () => true } })).result).rejects.toThrow(
    "`true` holds",
  );
  await expect(open({ targets: [{ kind: "Pod", fieldSelector: "nonsense=1" }] }).result).rejects.toThrow("nonsense");
  const gate = open(pods(namespace));
  await must(server, "PATCH", `/api/v1/namespaces/${namespace}/pods/a/status`, {
    status: { phase: "Failed", reason: "Evicted" },
  });
  await expect(gate.result).rejects.toMatchObject({
    message: expect.stringContaining("Evicted"),
    detail: { reason: "gate" },
  });
});

test("a stalled gate shows its cause, and ends with it", async () => {
  const namespace = await newNamespace(server);
  await addPod(server, namespace, "a", { ready: false, nodeName: "quick" });
  const waiting = { reason: "ImagePullBackOff", message: 'Back-off pulling image "app:1"' };
  const containerStatuses = [
    { name: "main", image: "app:1", imageID: "", ready: false, restartCount: 0, state: { waiting } },
  ];
  await must(server, "PATCH", `/api/v1/namespaces/${namespace}/pods/a/status`, {
    status: { phase: "Pending", containerStatuses },
  });
  const gate = open(pods(namespace));
  await until("a cause", () => gate.seen.findings);
  const pull = expect.objectContaining({ summary: expect.stringContaining("app:1") });
  expect(gate.seen.findings).toContainEqual(pull);
  expect((await gate.expire()).detail.findings).toContainEqual(pull);
});

test("a denied read is said, and is not taken for none", async () => {
  const namespace = await newNamespace(server);
  await addPod(server, namespace, "a");
  const kube = client(server.limitedKubeconfig);
  const [absence, gate] = [open(pods(namespace, { absent: true }), kube), open(pods(namespace), kube)];
  await absence.says(/forbidden/);
  await server.kubectl("-n", namespace, "create", "role", "pods", "--verb=list,watch", "--resource=pods");
  await server.kubectl("-n", namespace, "create", "rolebinding", "pods", "--role=pods", "--user=limited");
  await absence.says(/1 left/);
  expect(names(await gate.result)).toEqual(["a"]);
  expect(gate.seen.notes).toEqual([expect.stringMatching(/cannot check.*leases/)]);
});
