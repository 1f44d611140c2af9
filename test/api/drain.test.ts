import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { startApiServer } from "../support/api-server.ts";
import { workspace } from "../support/workspace.ts";

let server;
beforeAll(async () => {
  server = await startApiServer({ controllers: ["disruption"] });
  await create("/apis/apps/v1/namespaces/default/replicasets", {
    metadata: { name: "owner" },
    spec: {
      selector: { matchLabels: { a: "b" } },
      template: { metadata: { labels: { a: "b" } }, spec: { containers } },
    },
  });
});
afterAll(() => server?.stop());

const containers = [{ name: "main", image: "app:1" }];
const PODS = "/api/v1/namespaces/default/pods";
const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 50 });
const get = async (path) => (await server.request("GET", path)).body;
const isThere = async (pod) => (await server.request("GET", `${PODS}/${pod}`)).status === 200;
const isCordoned = async (node) => (await get(`/api/v1/nodes/${node}`)).spec.unschedulable === true;

async function create(path, body) {
  const answer = await server.request("POST", path, body);
  expect(answer.status, answer.body.message).toBe(201);
}

const addNode = (name, status = "True") =>
  create("/api/v1/nodes", {
    metadata: { name, labels: { name } },
    status: { conditions: [{ type: "Ready", status }] },
  });

/** With no kubelet, only a pod with no grace period ever goes. */
async function addPod(name, nodeName, { kind = "ReplicaSet", app = name, phase = "Running", ...spec }: any = {}) {
  const { uid } = (await get("/apis/apps/v1/namespaces/default/replicasets/owner")).metadata;
  const ownerReferences = kind ? [{ apiVersion: "apps/v1", kind, name: "owner", uid, controller: true }] : [];
  await create(PODS, {
    metadata: { name, labels: { app }, ownerReferences },
    spec: { nodeName, containers, terminationGracePeriodSeconds: 0, ...spec },
  });
  const status = { phase, conditions: [{ type: "Ready", status: "True" }] };
  await server.request("PATCH", `${PODS}/${name}/status`, { status });
}

async function addBudget(app, healthy) {
  const path = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
  await create(path, { metadata: { name: app }, spec: { minAvailable: 1, selector: { matchLabels: { app } } } });
  await eventually(async () => expect((await get(`${path}/${app}`)).status.currentHealthy).toBe(healthy));
}

function flow(...steps) {
  const space = workspace({ "flow.yaml": JSON.stringify({ name: "flow", steps }) });
  const start = (...args) => space.start([...args, "--kubeconfig", server.kubeconfig]);
  const cli = (...args) => start(...args).ended;
  return { start, cli, run: () => cli("run", "flow.yaml", "--yes"), plan: () => cli("plan", "flow.yaml") };
}

test("a drain evicts, leaves DaemonSet and finished pods, and uncordons when its block ends", async () => {
  await addNode("plain");
  await addPod("app", "plain");
  await addPod("daemon", "plain", { kind: "DaemonSet" });
  await addPod("done", "plain", { kind: "", phase: "Succeeded" });
  const { code, output } = await flow({ drain: "plain" }, { assert: "true" }).run();
  expect(code, output).toBe(0);
  expect(await Promise.all(["app", "daemon", "done"].map(isThere))).toEqual([false, true, true]);
  expect(await isCordoned("plain")).toBe(false);
});

test("D1: a budget that allows no eviction is in the plan, and the drain fails, takes nothing and uncordons", async () => {
  await addNode("d1");
  await addPod("only", "d1");
  await addPod("bystander", "d1");
  await addBudget("only", 1);
  const cause = "PodDisruptionBudget default/only never allows evicting Pod default/only";
  const drain = flow({ drain: { node: "d1", uncordon: "never" }, timeout: "2s" });
  expect((await drain.plan()).output).toContain(cause);
  expect(await drain.run()).toMatchObject({ code: 1, output: expect.stringContaining(cause) });
  expect([await isThere("only"), await isThere("bystander"), await isCordoned("d1")]).toEqual([true, true, false]);
  const check = await flow({ can_drain: { nodes: ["d1"] } }).run();
  expect(check).toMatchObject({ code: 4, output: expect.stringContaining(cause) });
});

test("D2: bare and emptyDir pods are both listed and refused before the cordon, unless allowed", async () => {
  await addNode("d2");
  await addPod("bare", "d2", { kind: "" });
  await addPod("scratch", "d2", { volumes: [{ name: "tmp", emptyDir: {} }] });
  const { resourceVersion } = (await get("/api/v1/nodes/d2")).metadata;
  const refused = await flow({ drain: "d2" }).run();
  expect(refused.code).toBe(4);
  expect(refused.output).toMatch(/default\/bare has no controller[^]*default\/scratch would lose/);
  expect((await get("/api/v1/nodes/d2")).metadata.resourceVersion).toBe(resourceVersion);
  expect((await flow({ drain: { node: "d2", bare_pods: true, empty_dirs: true } }).run()).code).toBe(0);
  expect([await isThere("bare"), await isThere("scratch")]).toEqual([false, false]);
});

test("D3: pods of a dead node end the wait with both named, and are skipped only on request", async () => {
  await addNode("d3", "Unknown");
  await addPod("stuck", "d3", { terminationGracePeriodSeconds: 30 });
  const failed = await flow({ drain: "d3", timeout: "2s" }).run();
  expect(failed.code).toBe(1);
  expect(failed.output).toContain("still terminating: Pod default/stuck; the kubelet on d3 is not reporting");
  const skipped = await flow({ drain: { node: "d3", skip_dead: true, uncordon: "never" } }).run();
  expect(skipped).toMatchObject({ code: 0, output: expect.stringContaining("may still be running") });
  expect([await isThere("stuck"), await isCordoned("d3")]).toEqual([true, true]);
});

test("D4: after a kill and a resume the admin's cordon stays, ours goes, and the freed budget is used", async () => {
  await Promise.all([addNode("d4-a"), addNode("d4-b")]);
  await server.kubectl("cordon", "d4-a");
  await addPod("guarded", "d4-b");
  await addBudget("guarded", 1);
  const { start } = flow({ drain: "d4-a" }, { drain: "d4-b" });
  const killed = start("run", "flow.yaml", "--yes");
  await eventually(async () => expect(await isCordoned("d4-b")).toBe(true));
  killed.child.kill("SIGKILL");
  await killed.ended;
  const resumed = start("resume", "--yes", "-o", "json");
  await eventually(() => expect(resumed.seen.stdout, resumed.seen.stderr).toContain("never allows"));
  await addPod("relief", "elsewhere", { app: "guarded" });
  expect((await resumed.ended).code).toBe(0);
  expect([await isCordoned("d4-a"), await isCordoned("d4-b"), await isThere("guarded")]).toEqual([true, false, false]);
});

test("a node whose later step failed stays cordoned and is named; the next good run lifts that", async () => {
  await addNode("kept");
  const failed = await flow({ drain: "kept" }, { assert: "false" }).run();
  expect(failed).toMatchObject({ code: 1, output: expect.stringContaining("uncordon kept") });
  expect(await isCordoned("kept")).toBe(true);
  expect((await flow({ drain: "kept" }).run()).code).toBe(0);
  expect(await isCordoned("kept")).toBe(false);
});

test("cordons left for later are lifted with no journal, except one that an admin has made anew", async () => {
  const nodes = ["later-1", "later-2", "later-3", "forever"];
  await Promise.all(nodes.map((name) => addNode(name)));
  const left = await flow(
    { drain: { node: "later-1", uncordon: "later" } },
    { cordon: { node: "later-2", uncordon: "later" } },
    { cordon: { node: "later-3", uncordon: "later" } },
    { cordon: { node: "forever", uncordon: "never" } },
    { drain: "forever" },
  ).run();
  expect(left.code, left.output).toBe(0);
  expect(await Promise.all(nodes.map(isCordoned))).toEqual([true, true, true, true]);
  await server.kubectl("uncordon", "later-3");
  await server.kubectl("cordon", "later-3");
  expect((await flow({ uncordon: { own: "later" } }).run()).code).toBe(0);
  expect(await Promise.all(nodes.map(isCordoned))).toEqual([false, false, true, true]);
  expect((await flow({ uncordon: "forever" }, { uncordon: "later-3" }, { uncordon: "no-such" }).run()).code).toBe(0);
  expect(await Promise.all(nodes.map(isCordoned))).toEqual([false, false, true, false]);
});
