import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { deployWeb } from "../lab/traffic.ts";
import * as lab from "../support/lab.ts";
import { planThenRun } from "../support/plan-check.ts";
import {
  breakImage,
  changesIn,
  eventsOf,
  expectExit,
  expectUpgraded,
  MANIFESTS,
  resume,
  servedVersion,
  setVars,
  upgrade,
} from "../support/upgrade.ts";

// One cluster, built by hand with kubeadm's defaults, goes through all of these in order.
beforeAll(async () => {
  await lab.useLab("by-the-book");
  await deployWeb();
  setVars({ kubernetes_version: "1.34.3" });
});

const manifestsOn = (host) => lab.ssh(host, `cat ${MANIFESTS}/*`);
const servedVersions = () => Promise.all(lab.CONTROL_PLANES.map(servedVersion));

test("U4: a skipped minor, a downgrade and a kubelet ahead of the API servers are refused", async () => {
  await expectExit(upgrade("--set", "kubernetes_version=1.35.0"), 4, "would skip a minor version");
  await expectExit(upgrade("--set", "kubernetes_version=1.32.3"), 4, "would be a downgrade");
  await expectExit(upgrade("--limit", "cp-1,w-1"), 4, "no kubelet moves until");
});

test("an etcd too old for 3.6, and a budget that can never allow a drain, are refused", async () => {
  await expectExit(upgrade("--set", "etcd_image_tag=3.6.5-0"), 4, "etcd 3.6 needs every member");
  const needs = async (minAvailable) => {
    await lab.kubectl("patch", "pdb", "web", "--type=merge", "-p", JSON.stringify({ spec: { minAvailable } }));
    await lab.kubectl("wait", "pdb/web", `--for=jsonpath={.status.desiredHealthy}=${minAvailable}`);
  };
  await needs(2);
  await expectExit(upgrade(), 4, "PodDisruptionBudget default/web never allows").finally(() => needs(1));
});

test("a hand edit that would be lost is shown", async () => {
  // With its kubelet stopped, the host goes on running the scheduler as it was.
  const file = `${MANIFESTS}/kube-scheduler.yaml`;
  await lab.ssh("cp-3", `systemctl stop kubelet; sed -i 's/^    - --leader-elect=true/&\\n    - --v=3/' ${file}`);
  const mend = () => lab.ssh("cp-3", `sed -i '/--v=3/d' ${file}; systemctl start kubelet`);
  await expectExit(upgrade(), 4, "on cp-3 would be lost", "kube-scheduler.yaml: --v=3 was added").finally(mend);
});

test("E3: with a member down, it refuses and names it", async () => {
  const signal = (name) => lab.ssh("cp-3", `kill -s ${name} $(pidof etcd)`);
  await signal("STOP");
  await expectExit(upgrade(), 4, "cp-3 is down").finally(() => signal("CONT"));
});

test("U1, W4: a broken image is rolled back, and resume finishes through a kill and an approval", async () => {
  const hook = join(lab.operatorDir, "hook.yaml");
  writeFileSync(hook, 'name: hook\nparams: {batch: {type: list}}\nsteps: [{note: "after ${{ params.batch[0] }}"}]');
  const [before, cure] = await Promise.all([manifestsOn("cp-2"), breakImage("cp-2", "1.34.3")]);
  const serial = () => lab.ssh("cp-1", "sha256sum /etc/kubernetes/pki/apiserver.crt");
  const oldCertificate = await serial();
  await lab.waitForCluster();

  const broken = await planThenRun("upgrade", ["--set", "approve_first=true", "--set", `after_batch=${hook}`]);
  expect(broken.code).toBe(1);
  expect(broken.failures[0].message).toMatch(/kube-apiserver cannot start on cp-2 .*executable file not found/);
  expect(broken.plan.disruptions.filter(({ kind }) => kind === "drain").flatMap(({ targets }) => targets)).toEqual(
    lab.HOSTS,
  );
  expect(await manifestsOn("cp-2")).toBe(before);
  expect(await servedVersions()).toEqual(["1.34.3", "1.33.4", "1.33.4"]);
  expect(await lab.kubectl("get", "nodes")).not.toContain("v1.34.3");

  await cure();
  const killed = resume();
  await lab.until(
    "cp-2's new manifest",
    async () => (await manifestsOn("cp-2")).includes("kube-apiserver:v1.34.3"),
    120_000,
    200,
  );
  killed.child.kill("SIGKILL");
  const parked = await expectExit(resume(), 5);
  const finished = await expectExit(resume("--approve"), 0);
  const proved = eventsOf(finished.stdout).filter(({ type, action }) => type === "step-finished" && action === "wait");
  const mirrors = proved.filter(({ task }) => task === "finish").flatMap(({ result }) => result.objects);
  expect(mirrors.map(({ status }) => status.containerStatuses[0].ready)).toEqual(Array(12).fill(true));
  // An old pod's mirror may be Ready too.
  const versionsOf = ({ spec }) => /\/kube-.*:v(.*)/.exec(spec.containers[0].image)?.[1] ?? [];
  expect(mirrors.flatMap(versionsOf)).toEqual(Array(9).fill("1.34.3"));

  const [early, late] = [parked, finished].map(({ stdout }) => changesIn(eventsOf(stdout)));
  const drained = (changes) => changes.filter((text) => text.includes(": drain ")).map((text) => text.split(":")[0]);
  expect([drained(early), drained(late)]).toEqual([["cp-1", "cp-2", "cp-3", "w-1"], ["w-2"]]);
  expect(early.filter((text) => text.startsWith("cp-1: renew"))).toEqual([]);
  expect(finished.stdout).toContain("after w-2");
  expect(await serial()).not.toBe(oldCertificate);
  await expectUpgraded("1.34.3");
});

test("the second time there is nothing to do", async () => {
  const { code, events, plan } = await planThenRun("upgrade");
  expect([code, changesIn(events), plan.counts.change]).toEqual([0, [], 0]);
});
