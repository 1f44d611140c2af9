import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { askEtcd } from "../lab/faults/index.ts";
import {
  BUSYBOX,
  editInventory,
  HOSTS,
  isOn,
  kubectl,
  powerOff,
  powerOn,
  ssh,
  until,
  useLab,
  WORKERS,
} from "../support/lab.ts";
import {
  CONFIRMED,
  cordoned,
  ended,
  members,
  nodeNames,
  OS_PATCH,
  patchServices,
  refusal,
  resumes,
  revision,
  runs,
  set,
  watchBoots,
} from "../support/lifecycle.ts";
import { planThenRun } from "../support/plan-check.ts";
import { workspace } from "../support/workspace.ts";

const modeOf = (path) => (statSync(path).mode & 0o777).toString(8);

// Each case leaves the cluster as the next one needs it.
beforeAll(() => useLab("installed"));

test("E5: back up, delete a namespace, restore: it is there again, above every revision seen, and the controllers work", async () => {
  await kubectl("create", "namespace", "shop");
  await kubectl("create", "configmap", "stock", "-n", "shop", "--from-literal=apples=3");
  const { backup } = ended(0, await planThenRun("backup")).outputs;
  expect(modeOf(backup)).toBe("700");
  expect(readdirSync(backup).map((name) => `${name} ${modeOf(join(backup, name))}`)).toEqual(
    ["backup.json", "etcd.db", "host-cp-1.tar.gz", "host-cp-2.tar.gz", "host-cp-3.tar.gz"].map((name) => `${name} 600`),
  );
  await kubectl("delete", "configmap", "stock", "-n", "shop");
  await kubectl("delete", "namespace", "shop", "--wait=false");
  await kubectl("create", "namespace", "newer");
  expect(await refusal("restore", set({ backup }))).toMatch(/since then is lost\. To go on, add --set confirm=lab/);
  const owed = { steps: [{ defer: { name: "owed", delete: { kind: "Namespace", name: "shop" } }, when: "later" }] };
  await runs(0, workspace({ "flow.yaml": JSON.stringify(owed) }).path("flow.yaml"));
  const seen = await revision();

  const { events } = ended(0, await planThenRun("restore", [...set({ backup }), ...CONFIRMED]));
  expect(events.filter(({ status }) => status === "dropped").map(({ title }) => title)).toContain("owed");
  expect(await kubectl("get", "configmap", "stock", "-n", "shop", "-o", "jsonpath={.data.apples}")).toBe("3");
  expect(await kubectl("get", "namespaces", "-o", "name")).not.toContain("newer");
  expect(await revision()).toBeGreaterThan(seen);
  expect((await askEtcd("kv/range", { key: btoa("/"), revision: seen })).message).toContain("compacted");
  expect(await ssh("cp-2", "ls /var/lib/etcd /var/lib/etcd/member.*/snap")).toMatch(
    /member\nmember.before-\S+\n\n[^]*\bdb\n/,
  );
  await kubectl("create", "deployment", "web", "-n", "shop", `--image=${BUSYBOX}`, "--", "/pause");
  await kubectl("rollout", "status", "deployment/web", "-n", "shop", "--timeout=60s");
});

test("renew-certs renews only what is due, and the API server then serves the new certificate", async () => {
  const served = () => ssh("cp-2", "curl -vk https://127.0.0.1:6443/livez 2>&1 | grep 'expire date'");
  const before = await served();
  expect((await runs(0, "renew-certs", set({ within_days: 30 }))).changes).toEqual([]);
  ended(0, await planThenRun("renew-certs", ["--limit", "cp-2"]));
  expect(await served()).not.toBe(before);
});

test("S6: reboot drains a control plane, proves its new boot, and uncordons it", async () => {
  const rebooted = watchBoots(HOSTS);
  await ssh("cp-3", "touch /run/reboot-required");
  // This host goes on answering for a while after it is told to reboot.
  await ssh(
    "cp-3",
    `printf '#!/bin/sh\\n[ "$1" = reboot ] || exec /bin/systemctl "$@"\\nrm $0; exec systemd-run -q --on-active=2 --timer-property=AccuracySec=1ms /bin/systemctl reboot\\n' >/usr/local/sbin/systemctl; chmod +x /usr/local/sbin/systemctl`,
  );
  const { changes } = ended(0, await planThenRun("reboot", set({ only_if_required: true })));
  expect(changes).toEqual([expect.stringMatching(/^cp-3: drain/), "cp-3: reboot", "cp-3: uncordon cp-3"]);
  expect(rebooted()).toEqual(["cp-3"]);
  expect(await cordoned()).toEqual([]);
});

test("the OS patch example goes rack by rack, and waits for an approval after the first", async () => {
  const token = "a-token-for-the-balancer";
  const { requests, args } = await patchServices(token);
  editInventory(({ all, workers }) => {
    Object.assign(all.vars, { balancer_token: token });
    for (const host of WORKERS) workers.hosts[host].rack = `rack-of-${host}`;
  });
  const rebooted = watchBoots(WORKERS);
  const turnOf = (host) => [`silence ${host}`, `drain ${host}`, `ready ${host}`, `unsilence ${host}`];
  const patch_command = 'touch /etc/patched; [ "$(hostname)" = w-1 ] || touch /run/reboot-required';

  await runs(5, OS_PATCH, [...args, ...set({ patch_command })]);
  expect(requests).toEqual(turnOf("w-1"));
  await resumes(0, ["--approve"]);
  expect(requests).toEqual(WORKERS.flatMap(turnOf));
  await Promise.all(WORKERS.map((host) => ssh(host, "test -e /etc/patched")));
  expect(rebooted()).toEqual(["w-2"]);
  expect(await cordoned()).toEqual([]);
});

test("shutdown powers every host off, workers first, and recover lifts exactly its cordons", async () => {
  await kubectl("cordon", "w-2");
  const { story, changes } = ended(0, await planThenRun("shutdown"));
  expect(story).toMatch(/The first certificate expires at \d{4}-/);
  expect(
    changes
      .filter((change) => change.endsWith("power off"))
      .map((change) => change[0])
      .join(""),
  ).toBe("wwccc");
  await until("every host to be off", () => !HOSTS.some(isOn));
  await powerOn(...HOSTS);
  await runs(0, "recover");
  expect(await cordoned()).toEqual(["w-2"]);
});

test("E3: with one member down, no other is rebooted or removed, and the dead one is", async () => {
  await powerOff("cp-3");
  expect(await refusal("reboot", ["--limit", "cp-1"])).toContain("cp-3 is down");
  expect(await refusal("remove-node", [...set({ node: "cp-2" }), ...CONFIRMED])).toContain("cp-3 is down");
  expect(await refusal("remove-node", set({ node: "w-2", confirm: "prod" }))).toMatch(
    /takes w-2 out of lab[^]*confirm=lab/,
  );
  ended(0, await planThenRun("remove-node", [...set({ node: "w-2" }), ...CONFIRMED]));
  await runs(0, "remove-node", [...set({ node: "cp-3" }), ...CONFIRMED]);
  expect(await nodeNames()).toEqual(["cp-1", "cp-2", "w-1"]);
  expect(await members()).toEqual(["cp-1", "cp-2"]);
});

test("reset wipes the cluster, and nothing in a mounted volume", async () => {
  await powerOn("cp-3");
  await ssh(
    "w-1",
    `mkdir -p /srv/volume/inner /srv/other /var/lib/etcd/member "/var/lib/kubelet/pods/x/volumes/my 1 volume"
    echo kept | tee /srv/volume/file /srv/other/file; mount --bind /srv/other /srv/volume/inner
    mount --rbind /srv/volume "/var/lib/kubelet/pods/x/volumes/my 1 volume"`,
  );
  expect(await refusal("reset")).toMatch(
    /destroys lab: .* on cp-1, cp-2, cp-3, w-1, w-2\. To go on, add --set confirm=lab/,
  );
  ended(0, await planThenRun("reset", CONFIRMED));
  expect(await ssh("w-1", "cat /srv/volume/file /srv/volume/inner/file")).toBe("kept\nkept\n");
  // An etcd on a worker is not the cluster's.
  await ssh("w-1", "rmdir /var/lib/etcd/member");
  for (const host of ["cp-1", "w-1"]) {
    expect(
      await ssh(
        host,
        "find /etc/kubernetes /var/lib/kubelet /var/lib/etcd -mindepth 1 2>/dev/null || :; grep -ls kubepods /proc/[0-9]*/cgroup || :",
      ),
    ).toBe("");
  }
  expect((await runs(0, "reset", CONFIRMED)).changes).toEqual([]);
});

test("install works again afterwards", async () => {
  await runs(0, "install");
  expect(await nodeNames()).toEqual(HOSTS);
  expect(await members()).toEqual(["cp-1", "cp-2", "cp-3"]);
});
