import { expect, onTestFinished } from "vitest";
import * as lab from "./lab.ts";

export const MANIFESTS = "/etc/kubernetes/manifests";

export const eventsOf = (stdout) =>
  stdout
    .split("\n")
    .filter((line) => line.startsWith("{") && line.endsWith("}"))
    .map((line) => JSON.parse(line));

export const changesIn = (events) =>
  events.filter(({ type }) => type === "intent").map(({ host, summary }) => `${host ?? "cluster"}: ${summary}`);

export const setVars = (vars) => lab.editInventory((inventory) => Object.assign(inventory.all.vars, vars));

function start(...args) {
  const running = lab.keelhaul(args);
  onTestFinished(() => void running.child.kill("SIGKILL"));
  return running;
}

export const upgrade = (...args) => start("run", "upgrade", "--yes", ...args);
export const resume = (...args) => start("resume", "--yes", "-o", "json", ...args);

export async function expectExit(running, code, ...texts) {
  const result = await running;
  expect(result.code, result.output.slice(-6000)).toBe(code);
  for (const text of texts) expect(result.output.replace(/\s+/g, " ")).toMatch(text);
  return result;
}

export async function servedVersion(host) {
  const answer = await lab.ssh(host, "curl -sSfk https://127.0.0.1:6443/version");
  return JSON.parse(answer).gitVersion.slice(1);
}

/** Gives the API server's image of a version another image's content, on one host. Returns the cure. */
export async function breakImage(host, version) {
  const [ctr, image] = ["ctr -n k8s.io images", `${lab.REGISTRY}/kube-apiserver:v${version}`];
  await lab.ssh(host, `${ctr} pull --plain-http ${lab.BUSYBOX} >/dev/null; ${ctr} tag --force ${lab.BUSYBOX} ${image}`);
  return () => lab.ssh(host, `${ctr} pull --plain-http ${image} >/dev/null`);
}

/** Judged without keelhaul: every program, pod and record is at the version, and nothing temporary is left. */
export async function expectUpgraded(version) {
  await lab.waitForCluster();
  const nodes = (await lab.kubectlJson("get", "nodes")).items;
  expect(nodes.map(({ status, spec }) => [status.nodeInfo.kubeletVersion, spec.unschedulable])).toEqual(
    nodes.map(() => [`v${version}`, undefined]),
  );
  const pods = (await lab.kubectlJson("get", "pods", "-n", "kube-system")).items;
  const images = pods.map(({ spec }) => spec.containers[0].image).filter((image) => image.includes("/kube-"));
  expect(images.filter((image) => !image.endsWith(`:v${version}`))).toEqual([]);
  const { data } = await lab.kubectlJson("get", "configmap", "kubeadm-config", "-n", "kube-system");
  expect(data.ClusterConfiguration).toContain(`kubernetesVersion: v${version}`);
  const script = `kubeadm version -o short; kubelet --version | cut -d ' ' -f 2
    ls -A /var/lib/keelhaul/upgrade 2>/dev/null | grep -vx manifests-previous || true
    nft list tables | grep keelhaul_fence || true`;
  for (const { metadata } of nodes) {
    expect(await lab.ssh(metadata.name, script), metadata.name).toBe(`v${version}\nv${version}\n`);
    if (metadata.name.startsWith("cp-")) expect(await servedVersion(metadata.name)).toBe(version);
  }
}

export async function expectNothingToDo() {
  const { stdout } = await expectExit(upgrade("-o", "json"), 0);
  expect(changesIn(eventsOf(stdout))).toEqual([]);
}
