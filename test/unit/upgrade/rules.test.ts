import { expect, test } from "vitest";
import { nextConfig } from "../../../src/upgrade/kubelet-host.ts";
import { describeEdit, differingPaths, handEdits, podFields } from "../../../src/upgrade/pod-fields.ts";
import { withEtcdTag } from "../../../src/upgrade/render.ts";
import { restartsWith } from "../../../src/upgrade/restarts.ts";
import {
  etcdObjection,
  expectedEtcd,
  removedApisIn,
  settingsObjections,
  versionObjections,
} from "../../../src/upgrade/rules.ts";
import { overlay } from "../../../src/upgrade/settings.ts";

test.each([
  ["1.34.3", { a: "1.33.4", b: "1.34.3" }, { k: "1.31.0" }, undefined],
  ["1.33.10", { a: "1.33.9" }, { k: "1.33.9" }, undefined],
  ["1.34.3", { a: "1.32.3", b: "1.33.4" }, {}, "skip a minor version for a (1.32.3): upgrade to 1.33 first"],
  ["1.33.9", { a: "1.33.10" }, {}, "downgrade of a (1.33.10)"],
  ["1.33.4", { a: "1.33.4" }, { k: "1.34.0" }, "downgrade of k"],
  ["1.34.3", { a: "1.33.4" }, { k: "1.30.9" }, "more than 3 minor versions ahead of k"],
  ["1.31.2", { a: "1.31.1" }, {}, "from 1.32.0 on"],
])("U4: %s over %o and %o", (to, controlPlane, kubelets, objection) => {
  expect(versionObjections(to, controlPlane, kubelets)).toEqual(objection ? [expect.stringContaining(objection)] : []);
});

const CLIENTS = ["kube-controller-manager", "kube-scheduler"];

test.each([
  [[], []],
  [["kube-scheduler"], CLIENTS],
  [["kube-apiserver"], ["kube-apiserver", ...CLIENTS]],
  [["etcd"], ["etcd", "kube-apiserver", ...CLIENTS]],
])("a change to %j restarts %j", (changed, restarts) => {
  expect(restartsWith(changed, ["etcd", "kube-apiserver", ...CLIENTS])).toEqual(restarts);
});

test("a component that the host lacks is not restarted with the others", () => {
  expect(restartsWith(["kube-apiserver"], ["kube-apiserver"])).toEqual(["kube-apiserver"]);
});

test("etcd goes to 3.6 only from a safe patch, and the refusal says how to get there", () => {
  expect(etcdObjection({ a: "3.5.21", b: "3.5.26" }, expectedEtcd("1.34.3"))).toMatch(/a \(3.5.21\):.*etcd_image_tag/);
  expect(etcdObjection({ a: "3.5.26-0", b: "3.6.5" }, "3.6.5-0")).toBeUndefined();
  expect(etcdObjection({ a: "3.5.16" }, expectedEtcd("1.33.4"))).toBeUndefined();
  expect(etcdObjection({ a: "3.4.30" }, "3.6.5-0")).toContain("skip a minor");
});

test("etcd's image never moves back", () => {
  const tagged = (wanted, running) =>
    withEtcdTag("image: r:5000/etcd:3.5.21-0", "r:5000/etcd:3.5.21-0", wanted, running);
  expect(tagged("", "3.5.9-0")).toBe("image: r:5000/etcd:3.5.21-0");
  expect(tagged("", "3.5.26-0")).toBe("image: r:5000/etcd:3.5.26-0");
  expect(tagged("3.5.26-0", "3.5.21-0")).toBe("image: r:5000/etcd:3.5.26-0");
});

test("settings that cannot change under a running cluster are refused", () => {
  const live = { apiVersion: "kubeadm.k8s.io/v1beta4", controlPlaneEndpoint: "api:6443", etcd: { local: {} } };
  const objections = (given) => settingsObjections(live, overlay(live, given));
  expect(objections({ controlPlaneEndpoint: "api", apiServer: { certSANs: ["a"] } })).toEqual([]);
  expect(objections({ networking: { serviceSubnet: "10.1.0.0/16" }, etcd: { external: {} } })).toHaveLength(2);
});

test("settings add to shared lists, take back only what was given before, and see 5m as 5m0s", () => {
  const flag = (name, value: any = "1") => ({ name, value });
  const live = { extraArgs: [flag("theirs"), flag("ours"), flag("dropped"), flag("nulled")], ttl: "5m0s", other: [1] };
  const given = { extraArgs: [flag("new"), flag("ours", "2"), flag("nulled", null)], ttl: "5m", other: [2] };
  const result = overlay(live, given, { extraArgs: [flag("ours"), flag("dropped")], ttl: "1m" });
  expect(result).toEqual({ extraArgs: [flag("theirs"), flag("ours", "2"), flag("new")], ttl: "5m0s", other: [2] });
  expect(overlay(result, given, given)).toEqual(result);
  expect(overlay(live, {}, given)).toEqual(live);
});

test("a node keeps its own kubelet settings, under kubeadm's patches and the user's", () => {
  const stored = { maxPods: 110, patched: 1, given: 1 };
  const written = { ...stored, patched: 2, added: true };
  const next = nextConfig({ ...stored, maxPods: 50 }, stored, written, { given: 3 });
  expect(next).toEqual({ maxPods: 50, patched: 2, given: 3, added: true });
});

const pod = (command, more = {}) =>
  podFields({ spec: { containers: [{ name: "c", image: "r/c:v1", command, ...more }] } });

test("a hand edit is what no rendering has; order and tags are none", () => {
  const [old, next] = [
    pod(["c", "--a=1", "--b=1", "--gone=1"]),
    pod(["c", "--a=2", "--b=1", "--kept=1"], { image: "r/c:v2" }),
  ];
  expect(differingPaths(old, pod(["c", "--gone=1", "--b=1", "--a=1"]))).toEqual([]);
  const live = pod(["c", "--a=1", "--gone=1", "--kept=1", "--own=x=y"], { image: "r/c:v0", resources: { cpu: 2 } });
  expect(handEdits(live, [next, old]).map((path) => describeEdit(path, live, next))).toEqual([
    "--own=x=y was added",
    "resources.cpu=2 was added",
    "--b was removed",
  ]);
});

test("only APIs that are gone by the target count as removed", () => {
  const line = (resource, release) =>
    `apiserver_requested_deprecated_apis{group="g",removed_release="${release}",resource="${resource}",subresource="",version="v1beta1"} 1`;
  const metrics = [line("gone", "1.34"), line("later", "1.35"), line("never", "")].join("\n");
  expect(removedApisIn(metrics, "1.34.3")).toEqual(["gone in g/v1beta1 (removed in 1.34)"]);
});
