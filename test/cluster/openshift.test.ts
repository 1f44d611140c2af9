import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { CONTROL_PLANES, keelhaul, until, useLab, WORKERS } from "../support/lab.ts";
import { CONTROLLERS, NODES } from "../support/openshift/client.ts";
import { changesOf, disrupted, messagesOf, RELEASE, set } from "../support/openshift/index.ts";
import { dressLabAsOpenShift } from "../support/openshift/lab.ts";
import { KUBELET_CONFIGS, kubeletConfig, poolLabel } from "../support/openshift/machine-config.ts";
import { hasOutside } from "../support/outside.ts";
import { planThenRun } from "../support/plan-check.ts";
import { causes } from "../support/recover.ts";

const POOL = "ran-du-eng1-smci00-profile0";

// Each case leaves the cluster as the next one needs it.
describe.skipIf(!hasOutside)("OpenShift's faults on real nodes", () => {
  let lab;
  let api;
  beforeAll(async () => {
    await useLab("by-the-book");
    lab = await dressLabAsOpenShift();
    ({ api } = lab);
  });
  afterAll(async () => {
    await lab?.undress();
    expect(await causes()).toEqual([]);
  });

  const routers = async () =>
    (await api.list("/api/v1/namespaces/openshift-ingress/pods")).filter(({ metadata }) => !metadata.deletionTimestamp);
  const readyOn = async () =>
    (await routers()).filter(({ status }) => status.containerStatuses?.[0].ready).map(({ spec }) => spec.nodeName);
  const stuck = (why) =>
    until(
      "a router with no node",
      async () => (await routers()).some(({ status }) => why.test(status.conditions?.[0].message)),
      60_000,
      200,
    );

  test("P2: with no compute node, the routers run once they are placed on the masters", async () => {
    await Promise.all(WORKERS.map((name) => api.remove(`${NODES}/${name}`)));
    await lab.ingress.addController();
    await stuck(/^0\/3 nodes/);
    expect((await causes())[0]).toBe("router-no-compute-nodes");

    const cured = await planThenRun("openshift/ingress", set({ routers_on_masters: true }));
    expect(cured.code, messagesOf(cured)).toBe(0);
    const nodes = await readyOn();
    expect(CONTROL_PLANES.filter((name) => nodes.includes(name))).toHaveLength(2);
  });

  test("P2: with one compute node, the second router runs once the masters are schedulable", async () => {
    await lab.bringBack("w-1");
    await api.patch(`${CONTROLLERS}/default`, { spec: { nodePlacement: null } });
    await stuck(/anti-affinity/);
    expect((await causes())[0]).toBe("router-too-few-nodes");
    const refused = await keelhaul(["run", "openshift/ingress", "--yes"]);
    expect([refused.code, refused.output]).toEqual([1, expect.stringContaining("only w-1 can take a router")]);

    const cured = await planThenRun("openshift/ingress", set({ masters_schedulable: true }));
    expect([cured.code, changesOf(cured)], messagesOf(cured)).toEqual([0, ["Make the masters schedulable"]]);
    expect((await readyOn()).sort()).toEqual([expect.stringMatching(/^cp-/), "w-1"]);
  });

  test("M3: the Pool name fault is named first, and repaired", async () => {
    await lab.bringBack("w-2");
    const role = `node-role.kubernetes.io/${POOL}`;
    await api.patch(`${NODES}/w-2`, { metadata: { labels: { [role]: "" } } });
    try {
      lab.machines.settings.dashBug = true;
      await lab.machines.addPool(POOL, RELEASE, poolLabel(POOL));
      for (const [name, maxPods] of [
        ["first", 100],
        ["second", 120],
      ]) {
        await api.create(KUBELET_CONFIGS, kubeletConfig(name, POOL, { maxPods }));
        await until(
          `${name} to be judged`,
          async () => (await api.get(`${KUBELET_CONFIGS}/${name}`))?.status,
          60_000,
          200,
        );
      }
      expect((await causes())[0]).toBe("kubelet-config-suffix");

      const repaired = await planThenRun("openshift/kubelet-config", set({ repair: true }));
      expect([repaired.code, disrupted(repaired, "reboot")], messagesOf(repaired)).toEqual([0, ["w-2"]]);
      expect(await lab.machines.settingsOn("w-2")).toEqual({ maxPods: 120 });
    } finally {
      await api.patch(`${NODES}/w-2`, { metadata: { labels: { [role]: null } } });
    }
  });
});
