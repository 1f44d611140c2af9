import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { writeTree } from "../lab/files.ts";
import { fetchTo, IGNORE_PREFLIGHT, installKubernetes, installRuntime } from "../lab/node-setup.ts";
import { caOf, etcdMembers, expectDone, install, readyNodes, runOf } from "../support/install.ts";
import * as lab from "../support/lab.ts";
import { planThenRun } from "../support/plan-check.ts";

const { ADDRESSES, CONTROL_PLANES, HOSTS, SPARE, editInventory, keelhaul, kubectl, ssh } = lab;

async function killedAt(text, args) {
  const running = keelhaul([...args, "--yes", "-o", "json"]);
  await running.printed(text);
  running.child.kill("SIGKILL");
  await running;
}

test("killed during init on all three, with a power cut, and again during the joins, it resumes", async () => {
  await lab.useLab("runtime");
  await killedAt("Wait for etcd and the API server", ["run", "install"]);
  const ca = await caOf("cp-1");
  await lab.powerCycle("cp-2");
  await killedAt("Wait until the endpoint leads", ["run", "install"]);
  await killedAt('"Join the cluster"', ["resume"]);
  expectDone(await runOf(["resume"]));
  expect(await readyNodes()).toEqual(HOSTS);
  expect(await etcdMembers("cp-2")).toEqual(CONTROL_PLANES);
  expect(await caOf("cp-2")).toBe(ca);
  expect((await keelhaul(["plan", "install", "--exit-code"])).code).toBe(0);
});

test("one control plane, with no workers, endpoint or mirror, is installed from the cache and runs workloads", async () => {
  await lab.useLab("blank");
  const env = { KEELHAUL_CACHE_DIR: mkdtempSync(join(tmpdir(), "keelhaul-cache-")) };
  onTestFinished(() => rmSync(env.KEELHAUL_CACHE_DIR, { recursive: true }));
  const container = `{name: c, image: "${lab.BUSYBOX}", command: [sleep, "9999"], env: [{name: A, value: "\${{ host.address }}"}]}`;
  await writeTree(lab.operatorDir, {
    "extra.yaml": `{apiVersion: v1, kind: Pod, metadata: {name: extra}, spec: {hostNetwork: true, containers: [${container}]}}`,
  });
  editInventory((inventory) => {
    const { vars } = inventory.all;
    inventory.control_plane.hosts = { "cp-1": inventory.control_plane.hosts["cp-1"] };
    delete inventory.workers;
    delete vars.control_plane_endpoint;
    Object.assign(vars, {
      static_pods: ["extra.yaml"],
      registry_credentials: { [lab.REGISTRY]: "someone:their-password" },
    });
  });
  const cached = await keelhaul(["cache", "-o", "json"], { env });
  expect(JSON.parse(cached.stdout).images).toContain(`${lab.REGISTRY}/etcd:3.5.16-0`);
  const port = new URL(lab.MIRROR).port;
  // A route of the hub's own network namespace, where keelhaul runs too.
  await lab.runInLab("ip", ["rule", "add", "priority", "10", "lookup", "local"]);
  await lab.runInLab("ip", ["rule", "add", "priority", "5", "dport", port, "prohibit"]);
  await lab.runInLab("ip", ["rule", "delete", "priority", "0"]);
  onTestFinished(lab.down);
  expect((await lab.trySsh("cp-1", `curl -m 2 ${lab.MIRROR}`)).code).not.toBe(0);

  const result = await planThenRun("install", [], { env });
  expectDone(result);
  expect(result.output + JSON.stringify(result.plan)).not.toMatch(/their-password|c29tZW9uZTp0aGVp/);
  expect(readFileSync(join(lab.stateDir, "kubeconfig"), "utf8")).toContain(`https://${ADDRESSES["cp-1"]}:6443`);
  expect(await kubectl("get", "node", "cp-1", "-o", "jsonpath={.spec.taints}")).toBe("");
  expect(await kubectl("get", "pod", "extra-cp-1", "-o", "jsonpath={..env[0].value}")).toBe(ADDRESSES["cp-1"]);
  expect((await keelhaul(["plan", "install", "--exit-code"], { env })).code).toBe(0);
});

test("a worker that is added under --limit is reached by the others", async () => {
  await lab.useLab("installed");
  await lab.powerOn(SPARE);
  editInventory(({ workers }) => (workers.hosts[SPARE] = { ansible_host: ADDRESSES[SPARE] }));
  const result = await planThenRun("install", ["--limit", SPARE]);
  expectDone(result);
  expect(await readyNodes()).toEqual([...HOSTS, SPARE]);
  expect(await ssh("w-1", "ip route")).toContain(`via ${ADDRESSES[SPARE]}`);
  expect((await keelhaul(["plan", "install", "--exit-code"])).code).toBe(0);
});

test("stock kubeadm join and kubeadm upgrade work on the cluster", async () => {
  await lab.useLab("installed");
  await lab.powerOn(SPARE);
  await Promise.all([installRuntime(SPARE), installKubernetes(SPARE, lab.DEFAULT_VERSION)]);
  const command = await ssh("cp-2", "kubeadm token create --print-join-command");
  await ssh(SPARE, `${command.trim()} ${IGNORE_PREFLIGHT}`);
  editInventory(({ workers }) => (workers.hosts[SPARE] = { ansible_host: ADDRESSES[SPARE] }));
  expectDone(await install());
  expect(await readyNodes()).toContain(SPARE);

  const flags = `--patches /etc/kubernetes/patches ${IGNORE_PREFLIGHT}`;
  const upgrade = (host, verb) =>
    ssh(
      host,
      `${fetchTo(lab.RELEASES.kubernetes("1.34.3", "kubeadm"), "/root/kubeadm")}\n/root/kubeadm upgrade ${verb} ${flags}`,
    );
  await upgrade("cp-1", "apply v1.34.3 --yes");
  await upgrade("cp-2", "node");
  await upgrade("w-1", "node");
  for (const host of ["cp-1", "cp-2"]) {
    const image = await kubectl(
      "get",
      "pod",
      `kube-apiserver-${host}`,
      "-n",
      "kube-system",
      "-o",
      "jsonpath={.spec..image}",
    );
    expect(image).toMatch(/:v1\.34\.3$/);
  }
}, 1_200_000);
