import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { APT_SOURCE, installSmallFromDebs, serveDebs } from "../lab/debs.ts";
import { DNF_SOURCE, installSmallFromRpms, serveRpms } from "../lab/rpms.ts";
import { PACKAGES, SMALL } from "../lab/small-cluster.ts";
import { deployWeb, startProbes } from "../lab/traffic.ts";
import * as lab from "../support/lab.ts";
import { planThenRun } from "../support/plan-check.ts";
import {
  changesIn,
  eventsOf,
  expectExit,
  expectNothingToDo,
  expectUpgraded,
  MANIFESTS,
  resume,
  servedVersion,
  setVars,
  upgrade,
} from "../support/upgrade.ts";

const KILLS = 20;
const SEED = Number(process.env.KEELHAUL_SOAK_SEED ?? 1);

const etcdProcesses = () => Promise.all(lab.CONTROL_PLANES.map((host) => lab.ssh(host, "pidof etcd")));
const kubeletConfig = async (node) =>
  JSON.parse(await lab.kubectl("get", "--raw", `/api/v1/nodes/${node}/proxy/configz`)).kubeletconfig;

test(`killed at ${KILLS} or more random instants, it always resumes to the same end state`, async () => {
  const delays = fc.sample(fc.noBias(fc.integer({ min: 300, max: 7000 })), { seed: SEED, numRuns: 500 });
  let kills = 0;
  while (kills < KILLS) {
    await lab.useLab("by-the-book");
    await deployWeb();
    setVars({ kubernetes_version: "1.34.3" });
    let running = upgrade("-o", "json");
    await running.printed("run-started");
    while (!(await Promise.race([running, sleep(delays[kills])]))) {
      running.child.kill("SIGKILL");
      const { stdout, signal } = await running;
      if (!signal) break;
      console.log(`kill ${++kills}, after: ${changesIn(eventsOf(stdout)).at(-1) ?? "no change"}`);
      running = resume();
    }
    await expectExit(running, 0);
    await expectUpgraded("1.34.3");
    await expectNothingToDo();
  }
});

test("undisturbed, a cluster built by hand serves every request through its upgrade", async () => {
  await lab.useLab("by-the-book");
  await deployWeb();
  const probes = await startProbes();
  const { output } = await expectExit(upgrade("--set", "kubernetes_version=1.34.3"), 0);
  const { api, service } = await probes.stop();
  console.log(output.match(/^.*(task +\[|Done:).*$/gm).join("\n"), JSON.stringify({ api, service }));
  expect([...api.failures, ...service.failures]).toEqual([]);
  await expectUpgraded("1.34.3");
});

test("kubespray's layout is upgraded, and its etcd is saved and left running", async () => {
  await lab.useLab("kubespray");
  const before = await etcdProcesses();
  setVars({ kubernetes_version: "1.34.3", kubelet_config: { maxPods: 99 } });
  await expectExit(upgrade("--set", "batch_size=2"), 0, "etcd from before the upgrade is in");
  await expectUpgraded("1.34.3");
  expect(await etcdProcesses()).toEqual(before);
  expect((await kubeletConfig("w-2")).maxPods).toBe(99);
  expect(await lab.ssh("cp-2", "grep -h server: /etc/kubernetes/*.conf | sort -u")).toMatch(
    /^ +server: https:..127.0.0.1:6443\n$/,
  );
  await expectNothingToDo();
});

test("an installed cluster takes a flag and a name with etcd left running, then a version, and install agrees", async () => {
  await lab.useLab("installed");
  await deployWeb();
  const [before, probes] = await Promise.all([etcdProcesses(), startProbes()]);
  lab.editInventory(({ all: { vars } }) => {
    vars.kubeadm_config.apiServer.extraArgs.push(
      { name: "event-ttl", value: "2h" },
      { name: "shutdown-send-retry-after", value: "true" },
    );
    vars.certificate_names = ["api.lab.test"];
  });
  const { code, events, output } = await planThenRun("upgrade");
  expect(code, output.slice(-3000)).toBe(0);
  expect(changesIn(events).filter((text) => text.includes("drain"))).toEqual([]);
  expect(await etcdProcesses()).toEqual(before);
  for (const host of lab.CONTROL_PLANES) {
    expect(await lab.ssh(host, "cat /proc/$(pidof kube-apiserver)/cmdline")).toContain("--event-ttl=2h");
    const resolve = "--resolve api.lab.test:6443:127.0.0.1 --cacert /etc/kubernetes/pki/ca.crt";
    expect(await lab.ssh(host, `curl -sSf ${resolve} https://api.lab.test:6443/livez`)).toBe("ok");
  }
  const writes = await Promise.all(lab.CONTROL_PLANES.map((host) => lab.ssh(host, `cat ${lab.AUDIT_LOG}`)));
  const freed = /leases\/kube-controller-manager[^"]*","verb":"patch".*"userAgent":"keelhaul".*"code":200/;
  expect(freed.test(writes.join("")), "the ended leader's lease was freed").toBe(true);
  await expectNothingToDo();
  setVars({ kubernetes_version: "1.34.3" });
  await expectExit(upgrade(), 0);
  console.log(JSON.stringify(await probes.stop()));
  await expectUpgraded("1.34.3");
  await expectNothingToDo();
  await expectExit(lab.keelhaul(["plan", "install", "--exit-code"]), 0);
});

describe("one control plane, from debs", () => {
  beforeAll(async () => {
    await lab.useLab("runtime", { version: "1.32.3" });
    await installSmallFromDebs("1.32.3");
  });

  test("C5: it waits for whoever holds dpkg's lock, and keeps the holds", async () => {
    await serveDebs("1.33.4");
    const hold = "apt-get -qy -o DPkg::Pre-Invoke::='until [ -e /run/free ]; do sleep 0.2; done' install unrelated";
    const holder = lab.trySsh("w-1", hold);
    setVars({ kubernetes_version: "1.33.4" });
    const running = upgrade();
    const waiting = async () =>
      /^ *([3-9]|\d\d+) apt-get -c .*--reinstall/m.test(await lab.ssh("w-1", "ps -eo etimes,args"));
    await Promise.race([running, lab.until("apt to have waited for the lock", waiting, 90_000, 1000)]);
    await lab.ssh("w-1", "touch /run/free");
    await expectExit(running, 0);
    expect((await holder).code).toBe(0);
    await expectUpgraded("1.33.4");
    for (const host of SMALL) {
      const states = await lab.ssh(host, `dpkg-query -Wf '\${db:Status-Want} \${Version}\\n' ${PACKAGES.join(" ")}`);
      expect(states).toBe("hold 1.33.4-1.1\n".repeat(3));
      expect(await lab.ssh(host, `cat ${APT_SOURCE}`)).toContain("/v1.33/deb");
    }
  });

  test("a flag that the API server rejects is rolled back, with its own words", async () => {
    const before = await lab.ssh("cp-1", `cat ${MANIFESTS}/*`);
    const leaders = (await lab.ssh("cp-1", "pidof kube-controller-manager kube-scheduler")).trim();
    const flag = "kubeadm_config={apiServer: {extraArgs: [{name: no-such, value: x}]}}";
    await expectExit(upgrade("--set", flag), 1, /cannot start on cp-1.*unknown flag: --no-such/);
    expect(await lab.ssh("cp-1", `cat ${MANIFESTS}/*`)).toBe(before);
    // They would exit a moment later, for the leases that they could not renew.
    expect(await lab.ssh("cp-1", `ps -o comm= -p "${leaders}" || true`)).toBe("");
  });

  test("a setting that the kubelet rejects is rolled back, and the next run rolls out good ones", async () => {
    await expectExit(
      upgrade("--set", "kubelet_config={maxPods: -1}"),
      1,
      /kubelet cannot start on cp-1.*maxPods/,
      "uncordon cp-1",
    );
    await lab.ssh("w-1", "echo 'podsPerCore: 40' >>/var/lib/kubelet/config.yaml");
    const extraArgs = [{ name: "runtime-config", value: "admissionregistration.k8s.io/v1beta1=true" }];
    setVars({
      kubelet_config: { maxPods: 99, syncFrequency: "2m" },
      kube_proxy_config: { configSyncPeriod: "14m" },
      kubeadm_config: { apiServer: { extraArgs } },
      kubeadm_patches: { "kube-scheduler.yaml": { metadata: { labels: { patched: "twice" } } } },
      etcd_image_tag: "3.5.16-1",
    });
    await expectExit(upgrade(), 0);
    await expectUpgraded("1.33.4");
    expect(await kubeletConfig("w-1")).toMatchObject({ maxPods: 99, podsPerCore: 40 });
    expect(await lab.ssh("cp-1", `cat ${MANIFESTS}/*`)).toMatch(/etcd:3.5.16-1[^]*patched: twice/);
    expect(await lab.kubectl("get", "configmaps", "-n", "kube-system", "-o", "yaml")).toMatch(
      /configSyncPeriod: 14m[^]*maxPods: 99/,
    );
    await expectNothingToDo();
  });

  test("an API in use that 1.34 removes is refused; allowed, the upgrade keeps all settings", async () => {
    await serveDebs("1.34.3");
    await lab.kubectl("get", "--raw", "/apis/admissionregistration.k8s.io/v1beta1/validatingadmissionpolicies");
    setVars({ kubernetes_version: "1.34.3", kubeadm_patches: {}, etcd_image_tag: "" });
    await expectExit(upgrade(), 4, "validatingadmissionpolicies in admissionregistration.k8s.io/v1beta1");
    await expectExit(upgrade("--set", "allow_removed_apis=true"), 0);
    await expectUpgraded("1.34.3");
    expect(await kubeletConfig("w-1")).toMatchObject({ maxPods: 99, podsPerCore: 40 });
    expect(await lab.ssh("cp-1", `cat ${MANIFESTS}/*`)).toMatch(/etcd:3.5.16-1[^]*patched: twice/);
    await expectNothingToDo();
  });
});

describe("one control plane, from rpms", () => {
  beforeAll(async () => {
    await lab.useLab("runtime");
    await installSmallFromRpms("1.33.4");
    setVars({ kubernetes_version: "1.34.3" });
  });

  test("a release that the repositories lack stops the run while all is as it was", async () => {
    await expectExit(upgrade(), 1, "Download the rpms", "404");
    expect(await servedVersion("cp-1")).toBe("1.33.4");
  });

  test("a new kubelet that does not start gives way to the old program", async () => {
    await serveRpms("1.34.3");
    await expectExit(upgrade("--set", "kubelet_config={maxPods: -1}"), 1, /kubelet cannot start on cp-1.*maxPods/);
    expect(await lab.ssh("cp-1", "kubelet --version; rpm -q kubelet")).toMatch(/v1.33.4\nkubelet-1.34.3/);
  });

  test("the next run installs it again, moves the repository and keeps its exclusions", async () => {
    await expectExit(upgrade(), 0);
    await expectUpgraded("1.34.3");
    for (const host of SMALL) {
      const names = PACKAGES.join(" ");
      expect(await lab.ssh(host, `rpm -V ${names}; rpm -q --qf '%{VERSION}\\n' ${names}`)).toBe("1.34.3\n".repeat(3));
      expect(await lab.ssh(host, `cat ${DNF_SOURCE}`)).toMatch(/v1.34.rpm[^]*exclude=kubelet/);
    }
    await expectNothingToDo();
  });
});
