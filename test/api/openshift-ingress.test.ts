import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { CONTROLLERS, NODES, ROUTERS } from "../support/openshift/client.ts";
import { changesOf, MASTERS, messagesOf, settled, startOpenShift } from "../support/openshift/index.ts";
import { hasOutside } from "../support/outside.ts";
import { until } from "../support/processes.ts";

const DEFAULT = `${CONTROLLERS}/default`;
const EXCLUDED = "node.kubernetes.io/exclude-from-external-load-balancers";

// One cluster goes through all of these in order: installed with no compute node, then given one.
describe.skipIf(!hasOutside)("the Router fault", () => {
  let cluster;
  let api;
  beforeAll(async () => {
    cluster = await startOpenShift();
    ({ api } = cluster);
  });
  afterAll(() => cluster?.stop());

  const routers = async () => api.list("/api/v1/namespaces/openshift-ingress/pods");
  const routerNodes = async () =>
    (await routers()).filter(({ metadata }) => !metadata.deletionTimestamp).map(({ spec }) => spec.nodeName);
  const unschedulable = () =>
    until("a router with no node", async () =>
      (await routers()).some(({ status }) => status.conditions?.some(({ reason }) => reason === "Unschedulable")),
    );
  async function publish(type) {
    await api.patch(DEFAULT, { spec: { endpointPublishingStrategy: { type } } });
    await until(type, async () => (await api.get(DEFAULT)).status.endpointPublishingStrategy.type === type);
  }

  test("P2: wait-install waits for the bootstrap, then says why the install is stuck", async () => {
    await unschedulable();
    const result = await cluster.planThenRun("openshift/wait-install", { install_timeout: "1s" }, async (running) => {
      await running.printed(/0 matched/);
      await api.create("/api/v1/namespaces/kube-system/configmaps", {
        metadata: { name: "bootstrap" },
        data: { status: "progressing" },
      });
      await running.printed(/is false/);
      await api.patch("/api/v1/namespaces/kube-system/configmaps/bootstrap", { data: { status: "complete" } });
    });
    expect(result.code).toBe(1);
    expect(result.output).toContain("operators 3/4 at 4.15.2; pools master 3/3, worker 0/0");
    const [finding] = result.failures[0].findings;
    expect(finding.cause).toBe("router-no-compute-nodes");
    expect(finding.evidence.join()).toMatch(/scheduler: 0\/3 nodes are available/);
  });

  test("with no compute node, ingress says so before any wait", async () => {
    const result = await cluster.planThenRun("openshift/ingress");
    expect(result.code).toBe(1);
    expect(messagesOf(result)).toMatch(/no compute node, and no node can take a router.*masters_schedulable=true/);
    expect(result.plan.counts.fails).toBe(1);
    expect(result.events.filter(({ gate }) => gate)).toEqual([]);
  });

  test("behind a cloud load balancer, masters are no cure and nothing is changed", async () => {
    await publish("LoadBalancerService");
    const doubtful = await cluster.planThenRun("openshift/ingress", { masters_schedulable: true });
    expect([doubtful.code, changesOf(doubtful)]).toEqual([1, []]);
    expect(messagesOf(doubtful)).toContain("a cloud load balancer may leave out the masters m-1, m-2, m-3");

    for (const name of MASTERS) await api.patch(`${NODES}/${name}`, { metadata: { labels: { [EXCLUDED]: "" } } });
    const certain = await cluster.planThenRun("openshift/ingress", {
      routers_on_masters: true,
      load_balancer_reaches_masters: true,
    });
    expect([certain.code, changesOf(certain)]).toEqual([1, []]);
    expect(messagesOf(certain)).toContain("the cloud load balancer leaves out m-1, m-2, m-3");
    await publish("NodePortService");
  });

  test("a nodePlacement cures it beside a waiting wait-install, which a flapping operator holds", async () => {
    const installed = await cluster.planThenRun("openshift/wait-install", { stable_for: "2s" }, async (waiting) => {
      await waiting.printed(/operators 3\/4/);
      const cured = cluster.planThenRun("openshift/ingress", { routers_on_masters: true });
      await waiting.printed(/not yet for 2s/);
      await cluster.version.setOperator("etcd", {
        type: "Progressing",
        status: "True",
        lastTransitionTime: "2026-01-01T00:00:00Z",
      });
      await waiting.printed(/etcd: Progressing=True/);
      expect((await cured).code).toBe(0);
      expect(waiting.child.exitCode).toBeNull();
      await cluster.version.setOperator("etcd");
    });
    expect([installed.code, changesOf(installed)]).toEqual([0, []]);
    expect(installed.events.at(-1).outputs).toEqual({ version: "4.15.2" });
    expect(new Set(await routerNodes()).size).toBe(2);
    expect(await cluster.diagnose()).toEqual([]);
  });

  test("routers that run where the load balancer does not reach are no success", async () => {
    await cluster.nodes.add("w-1", "worker");
    await publish("LoadBalancerService");
    // The old routers stay on the masters, although the new placement also allows the compute node.
    const { nodePlacement } = (await api.get(DEFAULT)).spec;
    await api.patch(`${NODES}/w-1`, { metadata: { labels: nodePlacement.nodeSelector.matchLabels } });
    const result = await cluster.planThenRun("openshift/ingress", { load_balancer_reaches_masters: true });
    expect(result.code).toBe(1);
    expect(messagesOf(result)).toMatch(/^The routers run, but the cloud load balancer leaves out m-/);
    await api.patch(`${NODES}/w-1`, { metadata: { labels: { "node-role.kubernetes.io/master": null } } });
    await publish("NodePortService");
  });

  test("P2: the old ready routers do not pass for the new placement", async () => {
    await settled(api);
    cluster.ingress.settings.deploys = false;
    const node_placement = { nodeSelector: { matchLabels: { "node-role.kubernetes.io/worker": "" } } };
    const result = await cluster.planThenRun("openshift/ingress", { node_placement, replicas: 1 }, async (running) => {
      await running.printed(/router-default: `object.spec.replicas.* is false/);
      cluster.ingress.settings.deploys = true;
    });
    expect(result.code, messagesOf(result)).toBe(0);
    expect((await api.get(DEFAULT)).spec.nodePlacement).toEqual(node_placement);
    expect(await routerNodes()).toEqual(["w-1"]);
  });

  test("with one compute node the second router has no place, until the masters are schedulable", async () => {
    await api.patch(DEFAULT, { spec: { replicas: 2 } });
    await unschedulable();
    const stuck = await cluster.planThenRun("openshift/ingress");
    expect(stuck.code).toBe(1);
    expect(messagesOf(stuck)).toMatch(/only w-1 can take a router, one a node, and 2 routers are wanted.*replicas=1/);

    const cured = await cluster.planThenRun("openshift/ingress", { masters_schedulable: true });
    expect([cured.code, changesOf(cured)]).toEqual([0, ["Make the masters schedulable"]]);
    expect((await api.get(`${ROUTERS}/router-default`)).status.availableReplicas).toBe(2);
    const again = await cluster.planThenRun("openshift/ingress", { masters_schedulable: true });
    expect([again.code, changesOf(again), again.plan.counts.change]).toEqual([0, [], 0]);
  });

  test("P2: where only the scheduler knows why, the error gives the pod and its reason", async () => {
    for (const name of MASTERS) await api.patch(`${NODES}/${name}/status`, { status: { allocatable: { pods: "0" } } });
    await api.patch(DEFAULT, { spec: { replicas: 3 } });
    await unschedulable();
    const result = await cluster.planThenRun("openshift/ingress", { router_timeout: "2s" });
    expect(result.code).toBe(1);
    expect(JSON.stringify(result.failures[0])).toMatch(/router-default-\w+-\w+.*Too many pods/);
  });
});
