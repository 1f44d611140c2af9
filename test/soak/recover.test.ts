import { beforeAll, expect, test } from "vitest";
import {
  apiServiceName,
  apiserviceDeadlock,
  cureDeadlockByHand,
  kubeletDisabled,
  untilAvailable,
} from "../lab/faults/index.ts";
import {
  BUSYBOX,
  CONTROL_PLANES,
  currentBoot,
  kubeconfigFile,
  kubectl,
  putFiles,
  ssh,
  useLab,
} from "../support/lab.ts";
import { apiService, recover, runSteps } from "../support/recover.ts";

const GROUP = "metrics.k8s.io";
const NAME = apiServiceName(GROUP);
const IDLE_POD = {
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "idle" },
  spec: { containers: [{ name: "main", image: BUSYBOX, command: ["/pause"] }] },
};
const deadlock = () => apiserviceDeadlock({ powerCut: false });

beforeAll(() => useLab("by-the-book"));

test("the benchmark's baseline cures the deadlock too", async () => {
  await deadlock();
  await cureDeadlockByHand();
  await kubectl("get", "--raw", `/apis/${GROUP}/v1beta1`);
});

test("Deadlock with only a kubeconfig", async () => {
  await deadlock();
  const { changes } = await recover(0, ["--kubeconfig", kubeconfigFile, "--state-dir", `${kubeconfigFile}.state`], {
    inventory: false,
  });
  expect(changes.join("\n")).not.toContain("restart");
  await untilAvailable([GROUP], 5000);
});

test("a backend that can never start: the APIService is restored, and the error has the cause", async () => {
  await deadlock();
  const before = await apiService(NAME);
  await kubectl("cordon", "w-1", "w-2");
  const { failures } = await recover(1, ["--set", "start_timeout=20s"]);
  expect(JSON.stringify(failures[0].findings)).toMatch(/cordon|unschedulable/);
  expect(await apiService(NAME)).toEqual(before);
  await kubectl("uncordon", "w-1", "w-2");
  await untilAvailable([GROUP]);
});

test("kubelets that were never enabled, and a cordon that a shutdown on another machine left", async () => {
  await runSteps([{ cordon: { node: "w-1", uncordon: "later" } }], ["--state-dir", `${kubeconfigFile}.elsewhere`]);
  await kubectl("cordon", "cp-3");
  await kubeletDisabled();
  await recover(0);
  expect(await kubectl("get", "nodes", "--field-selector", "spec.unschedulable=true", "-o", "name")).toBe(
    "node/cp-3\n",
  );
});

test("E3: all control planes restart and reboot at once as written, and one at a time in fact", async () => {
  const boots = CONTROL_PLANES.map((host) => currentBoot(host).id);
  for (const action of [{ restart: "all" }, { reboot: {} }]) {
    const { code, output } = await runSteps([{ hosts: "control_plane", ...action }]);
    expect(code, output).toBe(0);
  }
  for (const host of CONTROL_PLANES) expect(boots).not.toContain(currentBoot(host).id);
});

test("a static pod of the user's own, off the host's network, is restarted too", async () => {
  await putFiles("w-1", { "/etc/kubernetes/manifests/idle.yaml": JSON.stringify(IDLE_POD) });
  expect(
    (
      await runSteps([
        { hosts: "w-1", restart: "idle" },
        { hosts: "w-1", restart: "idle" },
      ])
    ).code,
  ).toBe(0);
});

test("a component that cannot start is reported with the end of its log", async () => {
  await ssh("cp-1", "mv /etc/kubernetes/pki/sa.key /etc/kubernetes/pki/sa.key.away");
  const { code, output } = await runSteps([{ hosts: "cp-1", restart: "kube-apiserver", timeout: "20s" }]);
  expect(code).toBe(1);
  expect(output).toMatch(/log ends: .*sa\.key/);
});
