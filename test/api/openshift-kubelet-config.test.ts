import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { changesOf, disrupted, messagesOf, notesOf, settled, startOpenShift } from "../support/openshift/index.ts";
import {
  KUBELET_CONFIGS,
  kubeletConfig,
  MACHINE_CONFIGS,
  poolLabel,
  POOLS,
  SUFFIX,
} from "../support/openshift/machine-config.ts";
import { hasOutside } from "../support/outside.ts";
import { until } from "../support/processes.ts";
import { workspace } from "../support/workspace.ts";

const DASHED = "ran-du-eng1-smci00-profile0";
const DOTTED = "edge.site-7";

describe.skipIf(!hasOutside)("openshift/kubelet-config", () => {
  let cluster;
  let api;
  let machines;
  beforeAll(async () => {
    cluster = await startOpenShift(["w-1", "w-2"]);
    ({ api, machines } = cluster);
    await machines.addPool(DASHED, "4.15.2", poolLabel(DASHED));
    await machines.addPool(DOTTED, "4.15.2");
    await cluster.nodes.add("du-1", "worker", { [`node-role.kubernetes.io/${DASHED}`]: "" });
    await cluster.nodes.add("edge-1", "worker", { [`node-role.kubernetes.io/${DOTTED}`]: "" });
    await settled(api);
  });
  afterAll(() => cluster?.stop());

  const run = (params, whileRunning?) => cluster.planThenRun("openshift/kubelet-config", params, whileRunning);

  test("M1: the old Updated does not pass, for a new config or an edit; no change passes", async () => {
    for (const [reserved, stale] of [
      ["1Gi", /does not include 99-worker-generated-kubelet yet/],
      ["2Gi", /does not have the latest/],
    ]) {
      Object.assign(machines.settings, { renders: false, rolls: () => false });
      const settings = { systemReserved: { memory: reserved } };
      const result = await run({ settings }, async (running) => {
        await running.printed(stale);
        expect((await api.get(`${POOLS}/worker`)).status.conditions[0]).toMatchObject({
          type: "Updated",
          status: "True",
        });
        machines.settings.renders = true;
        await running.printed(/0 of 2 machines updated/);
        machines.settings.rolls = () => true;
      });
      expect(result.code, messagesOf(result)).toBe(0);
      expect(disrupted(result, "reboot")).toEqual(["w-1", "w-2"]);
      for (const node of ["w-1", "w-2"]) expect(await machines.settingsOn(node)).toMatchObject(settings);
    }
    const again = await run({ settings: { systemReserved: { memory: "2Gi" } } });
    expect([again.code, changesOf(again), again.plan.disruptions]).toEqual([0, [], []]);
  });

  test("M3: a Failure with status False ends it at once, and a later Success clears it", async () => {
    const refused = await run({ settings: { cgroupDriver: "cgroupfs" } });
    expect(refused.code).toBe(1);
    expect(messagesOf(refused)).toMatch(/Failure=False.*cgroupDriver is not allowed/);
    expect((await run({ settings: { maxPods: 300 } })).code).toBe(0);
    expect(await machines.settingsOn("w-2")).toEqual({ maxPods: 300 });
  });

  test("M2: a paused pool is reported at once, and never unpaused", async () => {
    await api.patch(`${POOLS}/worker`, { spec: { paused: true } });
    const before = await run({ settings: { maxPods: 310 } });
    expect([before.code, changesOf(before)]).toEqual([4, []]);
    expect(messagesOf(before)).toContain("MachineConfigPool worker is paused");

    await api.patch(`${POOLS}/worker`, { spec: { paused: false } });
    machines.settings.rolls = () => false;
    const meanwhile = await run({ settings: { maxPods: 310 } }, async (running) => {
      await running.printed(/0 of 2 machines updated/);
      await api.patch(`${POOLS}/worker`, { spec: { paused: true } });
    });
    expect(meanwhile.code).toBe(1);
    expect(messagesOf(meanwhile)).toContain("paused, with a change waiting");
    expect((await api.get(`${POOLS}/worker`)).spec.paused).toBe(true);
    machines.settings.rolls = () => true;
    await api.patch(`${POOLS}/worker`, { spec: { paused: false } });
  });

  test("a pool with a dot and no label works; a config that a newer one overrides is no success", async () => {
    const first = await run({ pool: DOTTED, settings: { maxPods: 50 } });
    expect([first.code, disrupted(first, "reboot")]).toEqual([0, ["edge-1"]]);

    const file = workspace({ "newer.yaml": stringify(kubeletConfig("newer", DOTTED, { maxPods: 60 })) }).path(
      "newer.yaml",
    );
    const second = await run({ file });
    expect(second.code, messagesOf(second)).toBe(0);
    expect(notesOf(second)).toContain("They are not merged");

    const lost = await run({ pool: DOTTED, settings: { maxPods: 70 } });
    expect(lost.code).toBe(1);
    expect(messagesOf(lost)).toContain(`MachineConfig 99-${DOTTED}-generated-kubelet-1 overrides it`);
    expect(await machines.settingsOn("edge-1")).toEqual({ maxPods: 60 });
  });

  test("M3: the Pool name fault is found, and repaired on request with no setting lost", async () => {
    const base = `99-${DASHED}-generated-kubelet`;
    machines.settings.dashBug = true;
    const first = await run({ pool: DASHED, config_name: "first", settings: { maxPods: 100 } });
    expect(first.code).toBe(0);
    expect(notesOf(first)).toContain("a suffix that is not a number");
    await api.patch(`${KUBELET_CONFIGS}/first`, { spec: { kubeletConfig: { maxPods: 110 } } });
    await api.create(KUBELET_CONFIGS, kubeletConfig("second", DASHED, { maxPods: 120 }));
    await until(
      "the Failure",
      async () => (await api.get(`${KUBELET_CONFIGS}/second`)).status?.conditions[0].type === "Failure",
    );
    expect((await cluster.diagnose())[0].cause).toBe("kubelet-config-suffix");

    const found = await run({});
    expect([found.code, changesOf(found)]).toEqual([1, []]);
    expect(messagesOf(found)).toContain(`stray MachineConfig ${base}-kubelet.`);
    expect(messagesOf(found)).toContain("has refused second");

    machines.settings.retries = false;
    const repaired = await run({ repair: true }, async (running) => {
      await running.printed(/the operator has tried it again/);
      await settled(api);
      expect(await machines.settingsOn("du-1")).toEqual({ maxPods: 110 });
      machines.settings.retries = true;
    });
    expect(repaired.code, messagesOf(repaired)).toBe(0);
    expect(disrupted(repaired, "reboot")).toEqual(["du-1"]);
    expect(await api.get(`${MACHINE_CONFIGS}/${base}-kubelet`)).toBeUndefined();
    expect((await api.get(`${KUBELET_CONFIGS}/first`)).metadata).toMatchObject({
      annotations: { [SUFFIX]: "" },
      finalizers: [base],
    });
    expect(await machines.settingsOn("du-1")).toEqual({ maxPods: 120 });
    expect(await cluster.diagnose()).toEqual([]);
  });

  test("a pool that does not exist is named beside those that do", async () => {
    const result = await run({ pool: "workers", settings: { maxPods: 1 } });
    expect([result.code, changesOf(result)]).toEqual([1, []]);
    expect(messagesOf(result)).toMatch(/no MachineConfigPool workers \(it has: edge.site-7, master/);
  });
});
