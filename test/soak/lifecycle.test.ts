import { beforeAll, describe, expect, test } from "vitest";
import {
  CONTROL_PLANES,
  editInventory,
  HOSTS,
  isOn,
  keelhaul,
  kubectl,
  powerOn,
  readInventory,
  ssh,
  tryKubectl,
  until,
  useLab,
  waitForCluster,
} from "../support/lab.ts";
import {
  CONFIRMED,
  cordoned,
  members,
  nodeNames,
  refusal,
  resumes,
  revision,
  runs,
  set,
  start,
  watchBoots,
} from "../support/lifecycle.ts";
import { workspace } from "../support/workspace.ts";

const mark = (value) => kubectl("annotate", "--overwrite", "namespace", "default", `mark=${value}`);
const marked = () => kubectl("get", "namespace", "default", "-o", "jsonpath={.metadata.annotations.mark}");
const onControlPlanes = (script) => Promise.all(CONTROL_PLANES.map((host) => ssh(host, script)));

/** Gives the arguments that restore it. The mark is "saved" in the backup, and "since" in the cluster. */
async function backUp() {
  await mark("saved");
  const { backup } = (await runs(0, "backup")).outputs;
  await mark("since");
  return [...set({ backup }), ...CONFIRMED];
}

/** Sends the signal as soon as the run has printed this. */
async function stopAt(running, pattern, signal = "SIGKILL") {
  await running.printed(pattern);
  running.child.kill(signal);
  return running;
}

const intent = (summary) => new RegExp(`"type":"intent".*"summary":"${summary}`);
const SWAPPED = /"type":"step-finished".*"title":"Set the old data aside/;

describe("restore", () => {
  let args;
  beforeAll(async () => {
    await useLab("by-the-book");
    args = await backUp();
  });

  test("--limit, and a host of another cluster, are refused before anything stops", async () => {
    expect(await refusal("restore", [...args, "--limit", "cp-1"])).toContain("takes no --limit");
    await ssh("cp-2", "cd /etc/kubernetes/pki; mv ca.crt /root; cp front-proxy-ca.crt ca.crt");
    expect(await refusal("restore", args)).toContain("cp-2 belongs to another cluster");
    await ssh("cp-2", "mv /root/ca.crt /etc/kubernetes/pki");
  });

  test("killed among the swaps, undo gives every member its old data back", async () => {
    await stopAt(start("restore", args), SWAPPED);
    const { code, output } = await keelhaul(["undo"]);
    expect(code, output).toBe(0);
    await waitForCluster();
    expect(await marked()).toBe("since");
    expect(await onControlPlanes("ls /var/lib/etcd | grep -v undone")).toEqual(CONTROL_PLANES.map(() => "member\n"));
  });

  test("killed at each of its stages, it resumes", async () => {
    const seen = await revision();
    await stopAt(start("restore", args), intent("build a member"));
    for (const pattern of [intent("stop the kubelet"), intent("set the data"), /"type":"undo-started"/]) {
      await stopAt(keelhaul(["resume", "-o", "json"]), pattern);
    }
    await resumes(0);
    expect((await runs(0, "recover")).changes).toEqual([]);
    expect(await marked()).toBe("saved");
    expect(await revision()).toBeGreaterThan(seen);
    expect(await onControlPlanes("ls /var/lib/etcd | grep -c before")).toEqual(CONTROL_PLANES.map(() => "1\n"));
  });

  test("E5: after a reset, with no etcd to ask, the control plane comes back above the earlier restore's revision", async () => {
    await mark("since");
    const seen = await revision();
    await runs(0, "reset", [...CONFIRMED, "--limit", "control_plane"]);
    await runs(0, "restore", args);
    expect(await marked()).toBe("saved");
    expect(await revision()).toBeGreaterThan(seen);
    await waitForCluster();
  });
});

describe("kubespray's layout", () => {
  beforeAll(() => useLab("kubespray"));

  test("backup and restore work with etcd under systemd", async () => {
    await runs(0, "restore", await backUp());
    expect(await marked()).toBe("saved");
  });

  test("reboot takes the hosts in turn with its hooks, and a kill reboots none twice", async () => {
    const note = (when) => JSON.stringify({ steps: [{ run: `echo ${when} >>/root/hooks` }] });
    const space = workspace({ "before.yaml": note("before"), "after.yaml": note("after") });
    const rebooted = watchBoots(HOSTS);
    const hooks = set({ before_drain: space.path("before.yaml"), before_uncordon: space.path("after.yaml") });
    const running = start("reboot", [...hooks, "--limit", "cp-1,cp-2,w-1"]);
    await until("cp-1 to go down", () => rebooted().length > 0);
    running.child.kill("SIGKILL");
    await running;
    const { changes } = await resumes(0);
    expect(changes.filter((change) => change.endsWith(": reboot"))).toEqual(["cp-2: reboot", "w-1: reboot"]);
    expect(rebooted()).toEqual(["cp-1", "cp-2", "w-1"]);
    expect(await ssh("cp-1", "cat /root/hooks")).toBe("before\nafter\n");
    expect(await cordoned()).toEqual([]);
  });

  test("renew-certs leaves etcd's unit running", async () => {
    const pids = () => onControlPlanes("systemctl show -p MainPID etcd");
    const before = await pids();
    expect((await runs(0, "renew-certs")).story.match(/now last until/g)).toHaveLength(3);
    expect(await pids()).toEqual(before);
  });

  test("a shutdown that is killed resumes, and a second has nothing to do", async () => {
    await stopAt(start("shutdown"), /"type":"intent".*"host":"cp-.*"summary":"power off/);
    await resumes(0);
    await until("every host to be off", () => !HOSTS.some(isOn));
    expect((await runs(0, "shutdown")).changes).toEqual([]);
    await powerOn(...HOSTS);
    await runs(0, "recover");
    expect(await cordoned()).toEqual([]);
  });

  test("the last API server that works is neither rebooted nor restarted, although etcd could spare its host", async () => {
    const others = (script) => Promise.all(["cp-2", "cp-3"].map((host) => ssh(host, script)));
    await others("systemctl stop kubelet; kill -9 $(pidof kube-apiserver)");
    await until("cp-1 to serve alone", async () => (await tryKubectl("get", "--raw", "/readyz")).code === 0);
    for (const workflow of ["reboot", "renew-certs"]) {
      expect(await refusal(workflow, ["--limit", "cp-1"])).toContain("no other API server serves");
    }
  });

  test("one that runs but does not answer is no loss, and may stop", async () => {
    const { path } = workspace({ "can-stop.yaml": "name: can-stop\nsteps: [{hosts: cp-1, api_can_stop: {}}]" });
    await ssh("cp-1", "kill -STOP $(pidof kube-apiserver)");
    const { code, output } = await keelhaul(["run", path("can-stop.yaml"), "--yes"]);
    await ssh("cp-1", "kill -CONT $(pidof kube-apiserver)");
    expect(code, output).toBe(0);
  });

  test("with no quorum, only an emergency shutdown powers off, and recover brings all back", async () => {
    await Promise.all(["cp-2", "cp-3"].map((host) => ssh(host, "systemctl stop etcd")));
    expect(await refusal("shutdown")).toContain("--set emergency=true");
    const { changes } = await runs(0, "shutdown", set({ emergency: true }));
    expect(changes.map((change) => change.replace(/-\d/, ""))).toEqual(
      ["w", "w", "cp", "cp", "cp"].map((host) => `${host}: power off`),
    );
    await until("every host to be off", () => !HOSTS.some(isOn));
    await powerOn(...HOSTS);
    await runs(0, "recover");
  });

  test("remove-node and reset take etcd's unit with them, and a restore brings the two members back", async () => {
    await runs(0, "remove-node", [...set({ node: "cp-3" }), ...CONFIRMED]);
    expect(await members()).toEqual(["etcd1", "etcd2"]);
    expect(await ssh("cp-3", "systemctl is-active etcd || ls -A /var/lib/etcd")).toBe("inactive\n");
    editInventory(({ control_plane }) => delete control_plane.hosts["cp-3"]);
    const args = await backUp();
    await runs(0, "reset", CONFIRMED);
    expect((await runs(0, "restore", args)).story).toContain("w-1 is in no cluster");
    expect(await members()).toEqual(["etcd1", "etcd2"]);
  });
});

describe("install afterwards", () => {
  const whole = async () => {
    await runs(0, "install");
    await waitForCluster();
    expect(await nodeNames()).toEqual(HOSTS);
    expect(await members()).toEqual(CONTROL_PLANES);
  };
  const remove = (node) => [...set({ node }), ...CONFIRMED];
  beforeAll(() => useLab("installed"));

  test("E6: a reset that leaves its member in etcd", async () => {
    expect(await refusal("reset", [...CONFIRMED, "--limit", "cp-2,cp-3"])).toContain("would leave etcd no quorum");
    expect((await runs(0, "reset", [...CONFIRMED, "--limit", "cp-3"])).story).toContain("still lists the member cp-3");
    await whole();
  });

  test("remove-node of living nodes, down to the last control plane, which can still be rebooted", async () => {
    editInventory(({ workers }) => (workers.hosts["w-1"].ansible_port = 2222));
    expect(await refusal("remove-node", remove("w-1"))).toContain("w-1 is running, but cannot be stopped from here");
    editInventory(({ workers }) => delete workers.hosts["w-1"].ansible_port);
    for (const node of ["w-2", "cp-3", "cp-2"]) await runs(0, "remove-node", remove(node));
    expect(await refusal("remove-node", remove("cp-1"))).toContain("the last control plane");
    expect(await members()).toEqual(["cp-1"]);
    const inventory = readInventory();
    editInventory((alone) => (alone.control_plane.hosts = { "cp-1": inventory.control_plane.hosts["cp-1"] }));
    await runs(0, "reboot", ["--limit", "cp-1"]);
    editInventory((whole) => Object.assign(whole, inventory));
    expect((await runs(0, "remove-node", remove("cp-3"))).changes).toEqual([]);
    await whole();
  });

  test("reset of everything, killed and resumed", async () => {
    await stopAt(start("reset", CONFIRMED), /"type":"intent".*"host":"cp-/);
    await resumes(0);
    expect((await runs(0, "reset", CONFIRMED)).changes).toEqual([]);
  });
});
