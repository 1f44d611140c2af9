import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { requestCertificate } from "../support/certificates.ts";
import { condition, NODES } from "../support/openshift/client.ts";
import {
  changesOf,
  disrupted,
  MASTERS,
  messagesOf,
  notesOf,
  settled,
  startOpenShift,
} from "../support/openshift/index.ts";
import { hasOutside } from "../support/outside.ts";
import { until } from "../support/processes.ts";
import { workspace } from "../support/workspace.ts";

const WORKERS = ["w-1", "w-2", "w-3"];
const ALL = [...MASTERS, ...WORKERS];
const CSRS = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
const API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices";
const NODE_PODS = "/api/v1/namespaces/openshift-machine-config-operator/pods";
const BOOTSTRAPPER = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper";

const workload = (name, spec = {}) => ({
  metadata: { name },
  spec: {
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec: { containers: [{ name, image: `${name}:1` }], ...spec } },
  },
});

// No command is run here: the test kubelets only record what a pod was to run.
describe.skipIf(!hasOutside)("openshift/shutdown and openshift/recover, with only a kubeconfig", () => {
  let cluster;
  let api;
  let nodes;
  beforeAll(async () => {
    cluster = await startOpenShift(WORKERS);
    ({ api, nodes } = cluster);
    await api.patch(`${NODES}/w-3`, { spec: { unschedulable: true } });
    await api.create(
      "/apis/apps/v1/namespaces/openshift-machine-config-operator/daemonsets",
      workload("machine-config-daemon"),
    );
    await api.create(
      "/apis/apps/v1/namespaces/default/deployments",
      workload("scratch", { volumes: [{ name: "data", emptyDir: {} }] }),
    );
    await api.create("/apis/policy/v1/namespaces/openshift-ingress/poddisruptionbudgets", {
      metadata: { name: "router" },
      spec: { minAvailable: 1, selector: {} },
    });
    await api.create("/api/v1/namespaces/openshift-kube-apiserver-operator/secrets", {
      metadata: {
        name: "kube-apiserver-to-kubelet-signer",
        annotations: { "auth.openshift.io/certificate-not-after": "2031-08-05T14:37:50Z" },
      },
      stringData: { "tls.key": "the signer's key" },
    });
    await settled(api);
    await until("the pods", async () => (await running()).length === 3);
    await until(
      "the budget",
      async () => (await api.list("/apis/policy/v1/poddisruptionbudgets"))[0].status.disruptionsAllowed,
    );
  });
  afterAll(() => cluster?.stop());

  const running = async () =>
    (await api.list("/api/v1/pods")).filter(
      ({ status, metadata }) => status.phase === "Running" && !metadata.deletionTimestamp,
    );
  const cordoned = async () =>
    (await api.list(NODES)).filter(({ spec }) => spec.unschedulable).map(({ metadata }) => metadata.name);

  const ask = (node, user, names = "") =>
    requestCertificate(cluster.server, { name: `${node}-${names ? "serving" : "client"}`, node, user, names });
  const signed = (name) => until(name, async () => (await api.get(`${CSRS}/${name}`)).status.certificate);

  test("a backup that fails stops the shutdown before any cordon", async () => {
    nodes.settings.failing = /cluster-backup/;
    const result = await cluster.planThenRun("openshift/shutdown");
    nodes.settings.failing = undefined;
    expect(result.code).toBe(1);
    expect(messagesOf(result)).toBe("on m-1 the script exited 1: no space left on device");
    expect(await cordoned()).toEqual(["w-3"]);
  });

  test("a resume after kill -9 does not run a node's script again", async () => {
    nodes.commands.length = 0;
    nodes.settings.starts = false;
    const cli = cluster.cliIn(workspace({ "flow.yaml": "steps: [{on_nodes: [w-1], script: 'true'}]" }));
    const first = cli(["run", "flow.yaml", "--yes"]);
    await until("its pod", async () => (await api.list(NODE_PODS)).some(({ spec }) => spec.nodeName === "w-1"));
    first.child.kill("SIGKILL");
    await first;
    nodes.settings.starts = true;
    expect((await cli(["resume", "--yes"])).code).toBe(0);
    expect(nodes.commands).toHaveLength(1);
  });

  test("a step that ends deletes its own pods, and not those of one that runs beside it", async () => {
    nodes.settings.starts = false;
    const flow = "tasks: {slow: {on_nodes: [w-1], script: slow}, quick: {on_nodes: [w-2], script: quick}}";
    const running = cluster.cliIn(workspace({ "flow.yaml": flow }))(["run", "flow.yaml", "--yes"]);
    const waiting = async (node) =>
      (await api.list(NODE_PODS)).find(
        ({ spec, metadata, status }) =>
          spec.nodeName === node && !metadata.deletionTimestamp && status.phase === "Pending",
      );
    await until("both pods", async () => (await waiting("w-1")) && waiting("w-2"));
    const quick = `${NODE_PODS}/${(await waiting("w-2")).metadata.name}`;
    await cluster.server.request("PATCH", `${quick}/status`, { status: { phase: "Succeeded" } });
    await until("the quick pod to go", async () => (await cluster.server.request("GET", quick)).status === 404);
    const slow = await waiting("w-1");
    nodes.settings.starts = true;
    expect(slow).toBeDefined();
    expect((await running).code).toBe(0);
  });

  test("shutdown backs up, cordons, evicts within the budgets, and powers the masters off last", async () => {
    nodes.commands.length = 0;
    const result = await cluster.planThenRun("openshift/shutdown", { evict_timeout: "2s" });
    expect(result.code, messagesOf(result)).toBe(0);
    expect(disrupted(result, "poweroff")).toEqual([...WORKERS, ...MASTERS]);
    expect(notesOf(result)).toContain("before 2031-08-05T14:37:50Z");
    expect(result.output + JSON.stringify(result.plan)).not.toContain(btoa("the signer's key"));
    expect(await cordoned()).toEqual(ALL);
    expect((await running()).map(({ spec }) => spec.containers[0].name).sort()).toEqual(["router", "scratch"]);
    expect(notesOf(result)).toMatch(/2 pods will stop.*default\/scratch/);

    const [backup, ...powerOffs] = nodes.commands;
    expect(backup.command.at(-1)).toContain("cluster-backup.sh");
    expect(powerOffs.map(({ node, env }) => `${node[0]} +${env.MINUTES}`)).toEqual([
      ...Array(3).fill("w +1"),
      ...Array(3).fill("m +2"),
    ]);
    for (const { node, env } of powerOffs)
      expect(env.BOOT_ID).toBe((await api.get(`${NODES}/${node}`)).status.nodeInfo.bootID);
    await until("its pods to go", async () => (await api.list(NODE_PODS)).length === 0);
  });

  test("C1: recover, on another machine, approves in rounds, lifts only its own cordons and waits for the operators", async () => {
    for (const node of ALL) await nodes.stop(node);
    await cluster.version.setOperator("etcd", condition("Degraded", true, { message: "members are starting" }));
    const requests = await Promise.all([...ALL, "stranger"].map((node) => ask(node, BOOTSTRAPPER)));
    expect((await cluster.diagnose()).map(({ cause }) => cause)).toContain("pending-certificate-requests");

    const result = await cluster.planThenRun("openshift/recover", { stable_for: "1s" }, async (recovering) => {
      await Promise.all(
        ALL.map(async (node, at) => {
          await signed(requests[at]);
          const serving = await ask(node, `system:node:${node}`, `DNS:${node}`);
          await nodes.start(node);
          await signed(serving);
        }),
      );
      await recovering.printed(/members are starting/);
      await cluster.version.setOperator("etcd");
    });
    expect(result.code, messagesOf(result)).toBe(0);
    expect(await cordoned()).toEqual(["w-3"]);
    await until("the evicted router", async () => (await running()).length === 3);
    expect(notesOf(result)).toContain("stranger-client is not approved: stranger is not a known node");

    const again = await cluster.planThenRun("openshift/recover", { stable_for: "0s" });
    expect([again.code, changesOf(again)]).toEqual([0, []]);
  });

  test("A2: recover suspends an APIService that holds the controller manager down, and puts it back", async () => {
    const pods = "/api/v1/namespaces/openshift-kube-controller-manager/pods";
    await api.create("/api/v1/namespaces", { metadata: { name: "openshift-kube-controller-manager" } });
    const container = { name: "kube-controller-manager", image: "none" };
    const crash = {
      ...container,
      restartCount: 9,
      state: { waiting: { reason: "CrashLoopBackOff" } },
      lastState: { terminated: { exitCode: 255 } },
    };
    await api.create(pods, {
      metadata: { name: "kube-controller-manager-m-1" },
      spec: { schedulerName: "none", containers: [container] },
    });
    await api.patch(`${pods}/kube-controller-manager-m-1/status`, {
      status: { phase: "Running", containerStatuses: [crash] },
    });
    const service = { namespace: "default", name: "metrics", port: 443 };
    const spec = {
      group: "metrics.k8s.io",
      version: "v1beta1",
      insecureSkipTLSVerify: true,
      groupPriorityMinimum: 9,
      versionPriority: 9,
      service,
    };
    const { metadata } = await api.create(API_SERVICES, { metadata: { name: "v1beta1.metrics.k8s.io" }, spec });

    const result = await cluster.planThenRun("openshift/recover", { start_timeout: "2s" });
    expect(notesOf(result)).toContain("APIService v1beta1.metrics.k8s.io holds the controller manager down");
    expect(messagesOf(result)).toMatch(/backend of v1beta1.metrics.k8s.io.*"metrics" not found/);
    const restored = await api.get(`${API_SERVICES}/${metadata.name}`);
    expect([restored.spec, restored.metadata.uid === metadata.uid]).toEqual([spec, false]);
  });
});
