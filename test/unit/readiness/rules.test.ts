import { describe, expect, test } from "vitest";
import { judge, judgeFreshness, ObjectSet, related } from "../../../src/readiness/index.ts";
import {
  ago,
  apiService,
  cluster,
  condition,
  crashing,
  kubeletConfig,
  machineConfig,
  NONE_READY,
  NOW,
  node,
  object,
  ownedBy,
  pod,
  pool,
  service,
  unschedulable,
  workload,
} from "../../support/objects.ts";

/** `verdict: reason`, given only what `related` asks for, as a gate would. */
function judged(subject, ...others) {
  const everything = cluster(subject, others);
  const around = new ObjectSet([], NOW);
  for (const query of related(subject)) around.replace(query, everything.held(query));
  const { verdict, reason } = judge(subject, around);
  return `${verdict}: ${reason}`;
}

const webPod = (name, options = {}) => pod(`shop/${name}`, { labels: { app: "web" }, ...options });
const custom = (status, metadata = {}) =>
  object("example.test/v1", "Widget", "w", { metadata: { generation: 2, ...metadata }, status });
const READY = condition("Ready", "True");

describe("proof of this change", () => {
  test("W2: the generation is compared on the status and on the condition", () => {
    expect(judged(custom({ observedGeneration: 1, conditions: [READY] }))).toMatch(
      /^pending: the status describes generation 1/,
    );
    expect(judged(custom({ observedGeneration: 2, conditions: [{ ...READY, observedGeneration: 1 }] }))).toMatch(
      /^pending: the Ready condition/,
    );
    const leftOver = { ...condition("Issuing", "False"), observedGeneration: 1 };
    expect(judged(custom({ conditions: [leftOver, { ...READY, observedGeneration: 2 }] }))).toBe("ready: Ready");
  });

  test("W2: Available with no ready replica is pending", () => {
    const web = workload("Deployment", "shop/web", {
      status: { ...NONE_READY, conditions: [condition("Available", "True")] },
    });
    expect(judged(web, webPod("a", crashing()))).toBe(
      "pending: 0 of 1 replica available; pod a: container main is in CrashLoopBackOff",
    );
  });

  test("a failure of an earlier generation does not end the wait", () => {
    const status = { ...NONE_READY, conditions: [condition("Progressing", "False", "ProgressDeadlineExceeded")] };
    expect(judged(workload("Deployment", "shop/web", { status }))).toMatch(/^failed/);
    expect(judged(workload("Deployment", "shop/web", { status, metadata: { generation: 2 } }))).toMatch(/^pending/);
  });

  test.each(["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"])("a %s is checked against its pods", (kind) => {
    const web = workload(kind, "shop/web");
    expect(judged(web, webPod("a"), node("w-1"))).toMatch(/^ready/);
    expect(judged(web)).toBe("pending: the status says 1 ready, but it has no pod");
    expect(judged(web, webPod("a"), node("w-1", { silentFor: 41 }))).toMatch(/^pending.*renewed its lease 41s ago/);
    expect(judged(web, webPod("a", { metadata: { deletionTimestamp: ago(0) } }))).toMatch(/^pending/);
    expect(judged(web, webPod("a", { owner: workload("StatefulSet", "shop/other") }))).toMatch(/^pending/);
    expect(judge(web, new ObjectSet([web])).verdict).toBe("ready");
    expect(judged(workload(kind, "shop/web", { status: { observedGeneration: undefined } }), webPod("a"))).toMatch(
      /has not seen it/,
    );
  });

  test("a node is checked against its lease, by the cluster's clock", () => {
    expect(judged(...node("n", { silentFor: 39 }))).toBe("ready: Ready");
    expect(judged(...node("n", { silentFor: 300 }))).toBe(
      "pending: it says Ready, but the kubelet on n last renewed its lease 5m ago",
    );
    expect(judged(node("n")[0])).toMatch(/^pending.*no lease/);
    expect(judged(node("n", { conditions: [{ ...READY, lastHeartbeatTime: ago(5) }] })[0])).toBe("ready: Ready");
  });

  test("freshness alone leaves the verdict to `until`", () => {
    const [down, lease] = node("n", { silentFor: 300, conditions: [condition("Ready", "Unknown")] });
    expect(judgeFreshness(down, cluster(lease))).toBeUndefined();
    expect(judgeFreshness(custom({}, { deletionTimestamp: ago(1), finalizers: ["x/y"] }), cluster())?.reason).toBe(
      "being deleted, and held by x/y",
    );
    expect(judgeFreshness(workload("Deployment", "shop/web"), cluster(pod("shop/other")))?.verdict).toBe("pending");
  });

  test("P2: an old Ready pod does not pass, and the reason has the scheduler's words", () => {
    const web = workload("Deployment", "shop/web", { status: { replicas: 2 } });
    expect(judged(web, webPod("old"), webPod("new", unschedulable("no free ports")))).toBe(
      "pending: 1 old replica still there; pod new: not scheduled: no free ports",
    );
  });

  test("P2: nor does it when the status has not caught up", () => {
    const revision = (number) => ({ annotations: { "deployment.kubernetes.io/revision": number } });
    const web = workload("Deployment", "shop/web", { metadata: revision("2") });
    const old = workload("ReplicaSet", "shop/web-1", { metadata: { ...revision("1"), ownerReferences: ownedBy(web) } });
    expect(judged(web, old, webPod("a", { owner: old }))).toBe("pending: 1 old replica still there");
  });

  test("a Service, an APIService and a webhook need a live pod behind them", () => {
    const backend = service("shop/web", ["a"]);
    const hook = (caBundle) =>
      object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "h", {
        webhooks: [{ name: "h", clientConfig: { caBundle, service: { namespace: "shop", name: "web" } } }],
      });
    for (const subject of [
      backend[0],
      apiService("v1.example.test", "shop/web", condition("Available", "True")),
      hook("eA=="),
    ]) {
      expect(judged(subject, backend, webPod("a"))).toMatch(/^ready/);
      expect(judged(subject, backend)).toMatch(/^pending.*pods are gone/);
      expect(judged(subject, service("shop/web"))).toMatch(/^pending.*no ready endpoint/);
    }
    expect(judged(hook(undefined), backend, webPod("a"))).toMatch(/no caBundle/);
  });
});

const crd = (...conditions) =>
  object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "c", { status: { conditions } });
const budget = (currentHealthy) =>
  object("policy/v1", "PodDisruptionBudget", "shop/b", { status: { currentHealthy, desiredHealthy: 1 } });
const partitioned = (partition) =>
  workload("StatefulSet", "shop/web", {
    replicas: 2,
    updateStrategy: { rollingUpdate: { partition } },
    status: { updatedReplicas: 1 },
  });

test.each([
  ["ready", object("v1", "ConfigMap", "shop/c")],
  ["ready", object("v1", "Namespace", "shop", { status: { phase: "Active" } })],
  ["ready", crd(condition("Established", "True"))],
  ["failed", crd(condition("NamesAccepted", "False"))],
  ["pending", crd()],
  ["ready", budget(1)],
  ["pending", budget(0)],
  ["ready", partitioned(1)],
  ["pending", partitioned(0)],
  ["pending: it matches no node", workload("DaemonSet", "shop/web", { replicas: 0 })],
  ["failed: stopped", pod("shop/p", { status: { phase: "Succeeded" } })],
  [
    "pending: stopped",
    pod("shop/p", { metadata: { annotations: { "kubernetes.io/config.mirror": "1" } }, status: { phase: "Failed" } }),
  ],
  ["failed", custom({ conditions: [condition("Stalled", "True")] })],
  ["unknown: .*`until`", custom({ phase: "Fine", conditions: { odd: true } })],
  ["unknown: a field", pod("shop/p", { status: { containerStatuses: 3 } })],
])("%s (%#)", (expected, subject) => {
  expect(judged(subject, webPod("a"), webPod("b"))).toMatch(new RegExp(`^${expected}`));
});

describe("machine config pools", () => {
  const base = machineConfig("00-worker", "worker", { "/etc/a": "data:,1" });
  const render = machineConfig("rendered-1", undefined, { "/etc/a": "data:,1" });
  const sources = ["00-worker"];
  const worker = (config, role = "worker") =>
    node(role, {
      labels: { "node-role.kubernetes.io/worker": "", [`node-role.kubernetes.io/${role}`]: "" },
      annotations: { "machineconfiguration.openshift.io/currentConfig": config },
    });

  test("M1: the old Updated=True does not pass after a MachineConfig is added, edited or removed", () => {
    const old = pool("worker", { sources });
    expect(judged(old, base, render, worker("rendered-1"))).toBe("ready: 1 machine updated");
    expect(judged(old, base, render, machineConfig("50-new", "worker"))).toBe(
      "pending: its render does not include 50-new yet",
    );
    expect(judged(old, machineConfig("00-worker", "worker", { "/etc/a": "data:,2" }), render)).toMatch(
      /^pending.*latest \/etc\/a/,
    );
    expect(judged(pool("worker", { sources: [...sources, "50-gone"] }), base, render)).toMatch(
      /^pending.*still includes 50-gone/,
    );
    expect(judged(machineConfig("50-new", "worker"), old, base)).toMatch(/^pending: pool worker/);
  });

  test("M1: the status, and every node of the pool, must have the render", () => {
    expect(judged(pool("worker", { current: "rendered-0" }))).toBe(
      "pending: its machines have rendered-0, not rendered-1",
    );
    expect(judged(pool("worker"), worker("rendered-0"))).toBe("pending: rendered-1 has not reached worker");
    expect(judged(pool("worker"), pool("infra"), worker("rendered-infra", "infra"))).toMatch(/^ready/);
  });

  test("M2: a paused pool with a change waiting fails at once", () => {
    expect(judged(pool("worker", { paused: true, current: "rendered-0" }))).toMatch(/^failed: paused/);
    expect(judged(pool("worker", { paused: true }), base)).toMatch(/^failed: paused/);
  });

  const SUCCESS = condition("Success", "True");
  const generated = (maxPods) =>
    machineConfig("99-a.b-c-generated-kubelet-1", "a.b-c", {
      "/etc/kubernetes/kubelet.conf": `data:text/plain;base64,${Buffer.from(`kind: KubeletConfiguration\nmaxPods: ${maxPods}\n`).toString("base64")}`,
    });
  const done = pool("a.b-c", { sources: ["99-a.b-c-generated-kubelet-1"] });
  const config = (...conditions) => kubeletConfig("k", "a.b-c", conditions, "1");

  test.each([
    ["Failure", "False"],
    ["Failure", "True"],
    ["Accepted", "False"],
  ])("M3: %s=%s fails, and a later Success clears it", (type, status) => {
    const failure = condition(type, status, undefined, "bad key");
    expect(judged(config(SUCCESS, failure), done)).toBe(`failed: ${type}=${status}: bad key`);
    expect(judged(config(failure, SUCCESS), done, generated(500))).toBe("ready: rolled out to a.b-c");
  });

  test("Success is not enough: the pool's render must hold this KubeletConfig as it is now", () => {
    expect(judged(config(SUCCESS), pool("a.b-c"))).toMatch(/^pending.*does not include 99-a.b-c-generated-kubelet-1/);
    expect(judged(config(SUCCESS), done, generated(250))).toMatch(/^pending.*latest maxPods/);
    expect(judged(config(SUCCESS))).toBe("pending: it selects no pool");
  });

  const version = (spec = {}) =>
    object("config.openshift.io/v1", "ClusterVersion", "version", {
      spec,
      status: {
        desired: { version: "4.14.1" },
        history: [{ version: "4.14.1", state: "Completed" }],
        conditions: [condition("Available", "True")],
      },
    });

  test("M4: a completed version waits for every pool that is not paused", () => {
    expect(judged(version(), pool("master"), pool("worker", { current: "rendered-0" }))).toMatch(
      /^pending: waiting for MachineConfigPool worker/,
    );
    expect(judged(version(), pool("worker", { current: "rendered-0", paused: true }))).toBe(
      "ready: at 4.14.1, apart from paused pools: worker",
    );
    expect(judged(version({ desiredUpdate: { version: "4.14.2" } }))).toBe(
      "pending: the update to 4.14.2 has not begun",
    );
  });
});
