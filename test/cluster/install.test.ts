// This file runs first, since the cluster that it installs is the `installed` snapshot of the others.
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { writeTree } from "../lab/files.ts";
import {
  caOf,
  etcdMembers,
  expectDone,
  install,
  positions,
  readyNodes,
  recordsText,
  runOf,
} from "../support/install.ts";
import * as lab from "../support/lab.ts";
import { planThenRun } from "../support/plan-check.ts";
import { run } from "../support/processes.ts";
import { causes } from "../support/recover.ts";
import { hasHelm, pathWithHelm, projectRoot, sha256 } from "../support/tools.ts";

const { CONTROL_PLANES, HOSTS, editInventory, keelhaul, kubectl, kubectlJson, putFiles, ssh } = lab;
const folder = mkdtempSync(join(tmpdir(), "keelhaul-install-"));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

const PODS_GATE = "Wait for every control-plane pod on every control plane";

async function installedFrom(source, name) {
  const prefix = join(folder, name);
  await run("npm", ["install", "--prefix", prefix, "--prefer-offline", "--no-audit", "--no-fund", source], {
    cwd: folder,
  });
  return join(prefix, "node_modules/.bin/keelhaul");
}

async function packagedProgram() {
  await run("npm", ["pack", "--pack-destination", folder], { cwd: projectRoot });
  const { name, version } = JSON.parse(readFileSync(join(projectRoot, "package.json"), "utf8"));
  return installedFrom(join(folder, `${name}-${version}.tgz`), "packed");
}

describe("five blank hosts", () => {
  let first;

  test("U3: the npm package plans without a trace, and installs a cluster as planned", async () => {
    const [program] = await Promise.all([packagedProgram(), lab.useLab("blank")]);
    first = await planThenRun("install", [], { program, cwd: folder });
    expectDone(first);
    expect(await readyNodes()).toEqual(HOSTS);
    expect(await etcdMembers("cp-1")).toEqual(CONTROL_PLANES);
    expect(first.output).toContain("The pod network is proved on 5");
    const kubeconfig = join(lab.stateDir, "kubeconfig");
    expect(statSync(kubeconfig).mode & 0o777).toBe(0o600);
    expect(await kubectl("--kubeconfig", kubeconfig, "get", "--raw", "/readyz")).toBe("ok");
    await lab.until(
      "the proof's pods to go",
      async () => !(await kubectl("get", "namespaces")).includes("proof"),
      90_000,
      500,
    );
    await lab.saveAs("installed");
  });

  test("the plan on blank hosts has the real commands and files", () => {
    const { lines, counts } = first.plan;
    const text = lines.map(({ detail = "", diff = "" }) => detail + diff).join("\n");
    for (const piece of [
      'advertiseAddress: "10.77.0.12"',
      "SystemdCgroup = true",
      "kubeadm init phase etcd local",
      "kubeadm join --config",
    ])
      expect(text).toContain(piece);
    expect(counts.fails + counts.unknown).toBe(0);
    expect(counts.change).toBeGreaterThan(counts.deferred);
  });

  test("W8: no worker joins until all twelve control-plane pods are Ready", () => {
    const [gate] = positions(first.events, "step-finished", PODS_GATE);
    expect(first.events[gate].result.objects).toHaveLength(12);
    expect(Math.min(...positions(first.events, "step-started", "Join the cluster"))).toBeGreaterThan(gate);
  });

  test("U5: no key or token is in the output, the records or the hosts' logs, and the token is gone", async () => {
    const key = (await ssh("cp-1", "cat /etc/kubernetes/pki/ca.key")).split("\n")[1];
    const logs = await Promise.all(HOSTS.map((host) => ssh(host, "journalctl -q -o cat _COMM=sudo + _COMM=sshd")));
    for (const text of [first.output, JSON.stringify(first.plan), recordsText(), ...logs]) {
      expect(text).not.toContain(key);
      // The second is how the archive of keys starts.
      expect(text).not.toMatch(/\b[a-z0-9]{6}\.[a-z0-9]{16}\b|H4sIAAAA/);
    }
    const { items } = await kubectlJson("get", "secrets", "-n", "kube-system");
    const expiries = items.map(({ data }) => Date.parse(atob(data.expiration)));
    expect(expiries.filter((time) => time > Date.now())).toEqual([]);
  });

  test("a second run changes nothing, and the plan says so", async () => {
    const second = await planThenRun("install");
    expectDone(second);
    expect(second.events.filter(({ type }) => type === "intent").map(({ title }) => title)).toEqual([]);
    expect((await keelhaul(["plan", "install", "--exit-code"])).code).toBe(0);
  });

  test("a changed version or setting is refused before anything changes", async () => {
    const { code, changes, failures } = await install(
      "--set",
      "kubernetes_version=1.34.3",
      "--set",
      "kubelet_config={maxPods: 50}",
    );
    expect([code, changes, failures.length]).toEqual([4, 0, 1]);
    expect(failures[0].message).toMatch(
      /cluster runs v1\.33\.4.*upgrade[^]*kubelet\.oomScoreAdj.*kubelet\.maxPods.*upgrade/,
    );
  });

  test("node-sync brings a new file to every node", async () => {
    expectDone(await planThenRun("node-sync", ["--set", "node_config={site: $(moved)}"]));
    const text = "site: $(moved)\n";
    for (const host of HOSTS) expect(await ssh(host, "cat /etc/keelhaul/node/node-config.yaml")).toBe(text);
    const { items } = await kubectlJson("get", "nodes");
    expect(items.map(({ metadata }) => metadata.annotations["keelhaul.io/node-config-sha256"])).toEqual(
      HOSTS.map(() => sha256(text)),
    );
  });

  test.runIf(hasHelm)("add-ons may be manifests and charts, and labels and taints reach a node", async () => {
    const configMap = (name, value) =>
      `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}, data: {a: ${value}}}`;
    await writeTree(lab.operatorDir, {
      "addon.yaml": configMap("plain", "'${{ kept }}'"),
      "chart/Chart.yaml": "{apiVersion: v2, name: chart, version: 1.0.0}",
      "chart/templates/map.yaml":
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: charted}\ndata:\n  a: {{ .Values.a }}\n",
    });
    editInventory(({ all, workers }) => {
      all.vars.addons = ["addon.yaml", { release: "r", namespace: "default", chart: "./chart", values: { a: "b" } }];
      all.vars.node_config = {};
      Object.assign(workers.hosts["w-2"], {
        node_labels: { "node-role.kubernetes.io/gpu": "", rack: 7 },
        node_taints: ["gpu=yes:NoSchedule"],
      });
    });
    const env = { PATH: await pathWithHelm() };
    expectDone(await planThenRun("install", [], { env }));
    expect((await kubectlJson("get", "configmap", "plain", "charted")).items.map(({ data }) => data.a)).toEqual([
      "${{ kept }}",
      "b",
    ]);
    const { metadata, spec } = await kubectlJson("get", "node", "w-2");
    expect(metadata.labels).toMatchObject({ "node-role.kubernetes.io/gpu": "", rack: "7" });
    expect(spec.taints).toEqual([{ key: "gpu", value: "yes", effect: "NoSchedule" }]);
    expect((await keelhaul(["plan", "install", "--exit-code"], { env })).code).toBe(0);
  });
});

describe("an install that meets one fault after another", () => {
  const ADMISSION = `${lab.AUDIT_DIR}/admission.yaml`;

  test("C4: preflight reports every fault at once, and takes no silent control plane for blank", async () => {
    await lab.useLab("blank");
    await Promise.all([
      lab.powerOff("cp-2"),
      putFiles("w-2", { "/usr/local/bin/date": '#!/bin/sh\nexec /bin/date -d "10 minutes ago" "$@"\n' }).then(() =>
        ssh("w-2", "chmod +x /usr/local/bin/date"),
      ),
      ssh("w-1", "systemd-run -q --unit squatter /usr/sbin/sshd -D -p 10250"),
    ]);
    editInventory(({ workers }) => Object.assign(workers.hosts["w-1"], { node_name: "cp-3" }));
    const { code, changes, failures } = await install();
    expect([code, changes, failures.length]).toEqual([1, 0, 1]);
    for (const fault of [
      /^cp-2: /m,
      /^w-2: its clock is (599|600|601) s behind/m,
      /^w-1: port 10250 is in use/m,
      /^cp-3, w-1: .* same node name/m,
    ])
      expect(failures[0].message).toMatch(fault);

    editInventory(({ workers }) => delete workers.hosts["w-1"].node_name);
    await Promise.all([
      lab.powerOn("cp-2"),
      ssh("w-2", "rm /usr/local/bin/date"),
      ssh("w-1", "systemctl stop squatter"),
    ]);
  });

  test("a wrong checksum is one error, and the file is not installed", async () => {
    // From here on: another host name (I3), swap at boot (C3), and a default node selector (P1).
    editInventory(({ all }) =>
      all.vars.kubeadm_config.apiServer.extraArgs.push({ name: "admission-control-config-file", value: ADMISSION }),
    );
    const selector = `${lab.AUDIT_DIR}/selector.yaml`;
    const files = {
      [ADMISSION]: stringify({
        apiVersion: "apiserver.config.k8s.io/v1",
        kind: "AdmissionConfiguration",
        plugins: [{ name: "PodNodeSelector", path: selector }],
      }),
      [selector]: stringify({ podNodeSelectorPluginConfig: { clusterDefaultNodeSelector: "role=compute" } }),
    };
    await Promise.all(CONTROL_PLANES.map((host) => putFiles(host, files)));
    await ssh(
      "w-1",
      `hostname Worker-1; echo Worker-1 >/etc/hostname; echo "/no-such-file none swap sw 0 0" >>/etc/fstab`,
    );
    editInventory(({ workers }) => Object.assign(workers.hosts["w-1"], { node_labels: { role: "compute" } }));

    await lab.serveFile("bad/v1.1.5/runc.amd64", "not runc");
    await lab.serveFile("bad/v1.1.5/runc.sha256sum", `${sha256("runc")}  runc.amd64\n`);
    const { code, failures } = await install(
      "--limit",
      "cp-3",
      "--set",
      `runc_mirror=${lab.MIRROR}/bad`,
      "--set",
      "runc_version=1.1.5",
    );
    expect([code, failures.length]).toEqual([1, 1]);
    expect(failures[0].message).toContain(sha256("not runc"));
    expect((await lab.trySsh("cp-3", "test -e /usr/local/sbin/runc")).code).toBe(1);
  });

  test("a failing kubeadm is one error, in kubeadm's words", async () => {
    await ssh("cp-3", "mkdir -p /var/lib/etcd/lost+found");
    const { code, failures } = await install("--limit", "cp-3");
    expect([code, failures.length]).toEqual([1, 1]);
    expect(failures[0]).toMatchObject({ host: "cp-3", output: expect.stringContaining("/var/lib/etcd is not empty") });
    await ssh("cp-3", "rmdir /var/lib/etcd/lost+found");
  });

  test("after kill -9 during init, a keelhaul from a git URL ends with the same cluster, on the one host of the limit", async () => {
    const program = await installedFrom(`git+${pathToFileURL(projectRoot).href}`, "cloned");
    const killed = keelhaul(["run", "install", "--yes", "-o", "json", "--limit", "cp-3"]);
    await killed.printed("Start the scheduler");
    killed.child.kill("SIGKILL");
    await killed;
    const ca = await caOf("cp-3");
    const again = await runOf(["run", "install", "--limit", "cp-3"], { program, cwd: folder });
    expectDone(again);
    const [exempted] = positions(again.events, "step-finished", "Keep a default node selector off the system's pods");
    const [added] = positions(again.events, "step-started", "Store the configuration, and add kube-proxy and CoreDNS");
    expect(exempted).toBeLessThan(added);
    expect(await caOf("cp-3")).toBe(ca);
    expect(await readyNodes()).toEqual(["cp-3"]);
    const whileRemade =
      "journalctl -q -o cat _PID=1 UNIT=kubelet.service -U @$(stat -c %.6Y /etc/kubernetes/admin.conf)";
    expect(await ssh("cp-3", `${whileRemade} | grep -E '^(Started|Stopped)' | tail -n 1`)).toMatch(/^Stopped/);
    expect((await lab.trySsh("cp-1", "test -e /etc/kubernetes")).code).toBe(1);
  });

  test("I4, E1, E6: blank control planes that are listed first join one at a time, also after a join that broke off", async () => {
    const ca = await caOf("cp-3");
    const broken = install();
    await ssh(
      "cp-1",
      "until [ -e /etc/kubernetes/manifests/etcd.yaml ]; do sleep 0.05; done; kill -9 $(pidof kubeadm)",
    );
    expect((await broken).failures).toMatchObject([{ host: "cp-1", title: "Join the cluster" }]);

    const resumed = await runOf(["resume"]);
    expectDone(resumed);
    const { events } = resumed;
    expect(events.filter(({ type, action }) => type === "intent" && action === "etcd_remove")).toMatchObject([
      { host: "cp-1" },
    ]);
    const [firstVoter] = positions(events, "step-finished", "Wait until every etcd member is a healthy voter");
    expect(positions(events, "step-started", "Join the cluster")[1]).toBeGreaterThan(firstVoter);
    expect(await etcdMembers("cp-1")).toEqual(CONTROL_PLANES);
    for (const host of CONTROL_PLANES) expect(await caOf(host)).toBe(ca);
  });

  test("I3: a host's Node has its host name in lower case, whatever the inventory calls it", async () => {
    expect(await readyNodes()).toEqual([...CONTROL_PLANES, "w-2", "worker-1"]);
    expect(await kubectl("get", "nodes", "-l", "role=compute", "-o", "name")).toBe("node/worker-1\n");
  });

  test("P1: sync pods reach every node despite a default node selector, and do not without the annotation", async () => {
    const syncedNodes = async (namespace) => {
      const { items } = await kubectlJson("get", "pods", "-n", namespace);
      const names: string[] = items.flatMap(({ spec }) => spec.nodeName ?? []);
      return names.sort();
    };
    expect(await syncedNodes("openshift-node")).toEqual([...CONTROL_PLANES, "w-2", "worker-1"]);

    await keelhaul(["copy", "node-sync", join(folder, "copy")], { inventory: false });
    const file = join(folder, "copy/node-sync.yaml");
    const workflow = parse(readFileSync(file, "utf8"));
    writeFileSync(file, stringify({ ...workflow, steps: workflow.steps.filter(({ id }) => id !== "annotation") }));
    const { code, failures } = await runOf([
      "run",
      file,
      "--set",
      "node_sync_namespace=race",
      "--set",
      "node_sync_timeout=5s",
    ]);
    expect(code).toBe(1);
    expect(failures).toMatchObject([
      { title: "Wait for a sync pod on every node", findings: [{ cause: "namespace-node-selector" }] },
    ]);
    expect(await syncedNodes("race")).toEqual(["worker-1"]);
    expect((await causes())[0]).toBe("namespace-node-selector");
  });

  test("C3: swap stays off, and forwarding and the routes come back, after a reboot", async () => {
    await lab.powerCycle("w-1");
    await ssh("w-1", "systemctl is-system-running --wait || :");
    expect(await ssh("w-1", "cat /proc/sys/net/ipv4/ip_forward")).toBe("1\n");
    expect(await ssh("w-1", "systemctl list-units --all --type swap --no-legend")).toBe("");
    expect((await ssh("w-1", "ip route")).match(/^10\.244\.\d+\.0\/24 via/gm)).toHaveLength(4);
  });
});
