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

const LATER_STEPS = [
  "Store the configuration",
  "Make a join token",
  "Join the cluster",
  "Set the routes now",
  "Start a pod on",
];

/** Kills the run once a step with this text in its title has recorded its change, or for a gate has started. */
async function killedAt(text, args) {
  const running = keelhaul([...args, "--yes", "-o", "json"]);
  await running.printed(
    new RegExp(`"type":"${text.startsWith("Wait") ? "step-started" : "intent"}".*"title":"[^"]*${text}`),
  );
  running.child.kill("SIGKILL");
  await running;
}

test("killed all along its way, and with a power cut during init on all three, it ends with one cluster", async () => {
  await lab.useLab("blank");
  await killedAt("Download kubelet", ["run", "install"]);
  for (const step of ["Make the certificate authorities", "certificates and kubeconfigs", "Wait for etcd and"])
    await killedAt(step, ["resume"]);
  const ca = await caOf("cp-1");
  await lab.powerCycle("cp-2");
  await killedAt("Start the scheduler", ["run", "install"]);
  for (const step of LATER_STEPS) await killedAt(step, ["resume"]);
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
    "extra.yaml": `apiVersion: v1\nkind: Pod\nmetadata: {name: extra}\nspec: {hostNetwork: true, containers: [${container}]}\n`,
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
  const kubeconfig = join(lab.stateDir, "kubeconfig");
  const get = (...args) => kubectl("--kubeconfig", kubeconfig, "get", ...args);
  expect(readFileSync(kubeconfig, "utf8")).toContain(`https://${ADDRESSES["cp-1"]}:6443`);
  expect(await get("node", "cp-1", "-o", "jsonpath={.spec.taints}")).not.toContain("control-plane");
  expect(await get("pod", "extra-cp-1", "-o", "jsonpath={..env[0].value}")).toBe(ADDRESSES["cp-1"]);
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

test("E2: a learner that is slow to sync is promoted once it has, and the cluster takes writes meanwhile", async () => {
  await lab.useLab("blank");
  expectDone(await install("--limit", "cp-1"));
  const cutOff =
    "table inet slow { chain in { type filter hook input priority 0; tcp sport 2380 drop; tcp dport 2380 drop; }; }";
  await ssh("cp-2", `echo '${cutOff}' | nft -f -`);
  const joining = install("--limit", "cp-1,cp-2");
  const refusals = async () =>
    Number(
      /^etcd_server_learner_promote_failures.* (\d+)$/m.exec(
        await ssh("cp-1", "curl -sSf 127.0.0.1:2381/metrics"),
      )?.[1],
    );
  await lab.until("refused promotions", async () => (await refusals()) >= 30, 120_000, 1000);
  await kubectl("create", "configmap", "meanwhile");
  await ssh("cp-2", "nft delete table inet slow");
  expectDone(await joining);
  expect(await etcdMembers("cp-1")).toEqual(["cp-1", "cp-2"]);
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
  await upgrade("cp-2", "apply v1.34.3 --yes");
  await upgrade("w-1", "node");
  const image = await kubectl(
    "get",
    "pod",
    "kube-apiserver-cp-2",
    "-n",
    "kube-system",
    "-o",
    "jsonpath={.spec..image}",
  );
  expect(image).toMatch(/:v1\.34\.3$/);
});
