import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startApiServer } from "../support/api-server.ts";
import { clientOf, condition, CONFIG, installCrds, readObjects } from "../support/openshift/client.ts";
import {
  changesOf,
  disrupted,
  MASTERS,
  messagesOf,
  notesOf,
  set,
  settled,
  startOpenShift,
} from "../support/openshift/index.ts";
import { POOLS } from "../support/openshift/machine-config.ts";
import { OPERATORS, release, VERSION } from "../support/openshift/version.ts";
import { hasOutside, outside } from "../support/outside.ts";
import { planThenRunOn } from "../support/plan-check.ts";
import { until } from "../support/processes.ts";
import { workspace } from "../support/workspace.ts";

const ACK = "ack-4.15-kube-1.29-api-removals-in-4.16";
const configMaps = (namespace) => `/api/v1/namespaces/${namespace}/configmaps`;

describe.skipIf(!hasOutside)("openshift/upgrade", () => {
  let cluster;
  let api;
  beforeAll(async () => {
    cluster = await startOpenShift(["w-1", "w-2"]);
    ({ api } = cluster);
    await settled(api);
    const risky = {
      release: release("4.15.8"),
      risks: [
        {
          name: "SlowDisks",
          message: "etcd may stall",
          url: "https://example.test/risk",
          matchingRules: [{ type: "Always" }],
        },
      ],
    };
    await api.patch(`${VERSION}/status`, {
      status: { availableUpdates: ["4.15.9", "4.16.1"].map(release), conditionalUpdates: [risky] },
    });
    const data = { [ACK]: "Some APIs are removed.", "ack-4.12-old": "Long past." };
    await api.create(configMaps("openshift-config-managed"), { metadata: { name: "admin-gates" }, data });
    await api.create(configMaps("openshift-config"), { metadata: { name: "admin-acks" } });
  });
  afterAll(() => cluster?.stop());

  const upgrade = (openshift_version, params = {}, whileRunning?) =>
    cluster.planThenRun("openshift/upgrade", { openshift_version, stable_for: "0s", ...params }, whileRunning);

  test.each([
    ["4.14.9", "cannot go back to 4.14.9", {}],
    ["4.17.0", "upgrade to 4.16 first", {}],
    ["4.15.7", "does not offer 4.15.7: it offers 4.15.9, 4.16.1", {}],
    ["4.15.7", "not pinned by its digest", { image: "registry.example.test/release:4.15.7" }],
    ["4.15.8", "known risk SlowDisks", {}],
  ])("%s is refused: %s", async (openshift_version, why, params) => {
    const { code, stdout } = await cluster.cliIn()([
      "plan",
      "openshift/upgrade",
      ...set({ openshift_version, ...params }),
      "-o",
      "json",
    ]);
    expect([code, stdout]).toEqual([4, expect.stringContaining(why)]);
  });

  test("M2: every obstacle is told at once, and nothing is requested", async () => {
    const budgets = "/apis/policy/v1/namespaces/openshift-ingress/poddisruptionbudgets";
    await api.create(budgets, { metadata: { name: "all" }, spec: { minAvailable: 2, selector: {} } });
    await until("the budget", async () => (await api.get(`${budgets}/all`)).status.expectedPods === 2);
    await cluster.version.setOperator("etcd", condition("Degraded", true, { message: "a member is down" }));
    await cluster.version.setOperator(
      "kube-apiserver",
      condition("Upgradeable", false, { message: "removed APIs are in use" }),
    );
    await api.patch(`${POOLS}/master`, { spec: { paused: true } });

    const result = await upgrade("4.16.1", { paused_pools: ["master"] });
    expect([result.code, changesOf(result)]).toEqual([4, []]);
    expect(messagesOf(result).split("\n- ").slice(1)).toEqual([
      "ClusterOperator kube-apiserver is Upgradeable=False: removed APIs are in use",
      expect.stringContaining(`name ${ACK} in acknowledge: Some APIs are removed.`),
      "MachineConfigPool master is paused, so no upgrade could finish",
      "ClusterOperator etcd is not ready: Degraded=True: a member is down",
      expect.stringContaining("PodDisruptionBudget openshift-ingress/all never allows evicting"),
      expect.stringContaining("PodDisruptionBudget openshift-ingress/all never allows evicting"),
    ]);
    await api.remove(`${budgets}/all`);
    await cluster.version.setOperator("etcd");
    await api.patch(`${POOLS}/master`, { spec: { paused: false } });
    await settled(api);
  });

  test("a release that the cluster does not accept is not forced, even after a forced request", async () => {
    cluster.version.settings.refusal = "the signature cannot be verified";
    await api.patch(VERSION, { spec: { desiredUpdate: { ...release("4.15.8"), force: true } } });
    await until("it to be seen", async () => (await api.get(VERSION)).status.conditions[0].status === "False");
    const result = await upgrade("4.15.9", { accept_timeout: "1s" });
    expect(result.code).toBe(1);
    expect(messagesOf(result)).toMatch(/the signature cannot be verified.*oc adm upgrade --clear/);
    expect((await api.get(VERSION)).spec.desiredUpdate).toEqual({ ...release("4.15.9"), force: false });
  });

  test("M4: a patch release ignores Upgradeable, survives kill -9, and is not done before the workers are", async () => {
    cluster.machines.settings.rolls = (pool) => pool !== "worker";
    const cli = cluster.cliIn();
    const first = cli([
      "run",
      "openshift/upgrade",
      ...set({ openshift_version: "4.15.9", stable_for: "0s" }),
      "--yes",
      "-o",
      "json",
    ]);
    await first.printed(/the signature cannot be verified/);
    cluster.version.settings.refusal = "";
    await until("the history", async () => {
      const [{ version, state }] = (await api.get(VERSION)).status.history;
      return version === "4.15.9" && state === "Completed";
    });
    await first.printed(
      /operators 4\/4 at 4.15.9; pools master 3\/3, worker 0\/2.*waiting for MachineConfigPool worker/,
    );
    first.child.kill("SIGKILL");
    await first;

    const resumed = cli(["resume", "--yes", "-o", "json"]);
    await resumed.printed(/waiting for MachineConfigPool worker/);
    cluster.machines.settings.rolls = () => true;
    const { code, stdout } = await resumed;
    expect([code, stdout]).toEqual([0, expect.not.stringContaining('"type":"intent"')]);
    expect((await api.get(`${POOLS}/worker`)).status.updatedMachineCount).toBe(2);
  });

  test("M2: a minor release is acknowledged, and leaves a pool that is paused on purpose", async () => {
    await cluster.version.setOperator("kube-apiserver");
    await api.patch(`${POOLS}/worker`, { spec: { paused: true } });
    expect(messagesOf(await upgrade("4.16.1", { acknowledge: [ACK] }))).toContain("MachineConfigPool worker is paused");

    const result = await upgrade("4.16.1", { acknowledge: [ACK], paused_pools: ["worker"] });
    expect(result.code, messagesOf(result)).toBe(0);
    expect(disrupted(result, "reboot")).toEqual(MASTERS);
    expect(disrupted(result, "irreversible")).toEqual(["the upgrade to 4.16.1"]);
    expect(notesOf(result)).toContain("MachineConfigPool worker is paused");
    expect((await api.get(`${configMaps("openshift-config")}/admin-acks`)).data).toEqual({ [ACK]: "true" });
    expect((await api.list(OPERATORS)).map(({ status }) => status.versions[0].version)).toEqual(
      Array(4).fill("4.16.1"),
    );
    expect(await api.get(`${POOLS}/worker`)).toMatchObject({
      spec: { paused: true },
      status: { updatedMachineCount: 0 },
    });

    cluster.machines.settings.rolls = () => false;
    await api.patch(`${POOLS}/worker`, { spec: { paused: false } });
    const again = await upgrade("4.16.1", {}, async (running) => {
      await running.printed(/waiting for MachineConfigPool worker/);
      await api.patch(`${POOLS}/worker`, { spec: { paused: true } });
    });
    expect([again.code, changesOf(again)]).toEqual([0, []]);
    expect(notesOf(again)).toContain("worker was paused during the upgrade");
  });
});

function scenarios() {
  const [head, ...rows] = readFileSync(outside("openshift/upgrades/expected.tsv"), "utf8")
    .trim()
    .split("\n")
    .map((line) => line.split("\t"));
  return rows.map((row) => Object.fromEntries(head.map((key, at) => [key, row[at]])));
}

describe.skipIf(!hasOutside)("openshift/upgrade on dumps of real upgrades", () => {
  let server;
  let api;
  beforeAll(async () => {
    server = await startApiServer({ auditLog: true });
    api = clientOf(server.request);
    await installCrds(api);
  });
  afterAll(() => server?.stop());

  async function load(scenario, file, path) {
    await api.remove(path);
    for (const { metadata, ...object } of readObjects("upgrades", scenario, file)) {
      const { metadata: made } = await api.create(path, {
        spec: {},
        ...object,
        metadata: { name: metadata.name, labels: metadata.labels },
      });
      const lag = metadata.generation - object.status.observedGeneration;
      const status = { ...object.status, ...(lag >= 0 && { observedGeneration: made.generation - lag }) };
      await api.send("PUT", `${path}/${made.name}/status`, {
        ...object,
        spec: object.spec ?? {},
        metadata: made,
        status,
      });
    }
  }

  test.each(hasOutside ? scenarios() : [])("M4: $scenario", async (facts) => {
    await Promise.all([
      load(facts.scenario, "cv.yaml", `${CONFIG}/clusterversions`),
      load(facts.scenario, "co.yaml", OPERATORS),
      load(facts.scenario, "mcp.yaml", POOLS),
    ]);
    const isDone = facts.latest_history_state === "Completed" && facts.pools_updating === "-";
    const args = set({
      openshift_version: facts.desired_version,
      stable_for: "0s",
      upgrade_timeout: isDone ? "1m" : "1s",
    });
    const cli = (words) => workspace().keelhaul(words, { KUBECONFIG: server.kubeconfig });
    const { lines } = JSON.parse((await cli(["plan", "openshift/upgrade", ...args, "-o", "json"])).stdout);
    expect(lines.find(({ action }) => action === "cluster_ready").state).toBe(isDone ? "passes" : "waits");
    if (facts.latest_history_state !== "Completed") return;
    const result = await planThenRunOn(server, "openshift/upgrade", args, { cli });
    expect([result.code, changesOf(result)], messagesOf(result)).toEqual([isDone ? 0 : 1, []]);
  });
});
