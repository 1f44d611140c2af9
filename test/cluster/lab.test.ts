import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { removeTree } from "../lab/files.ts";
import { killAll, processesInHub } from "../lab/network.ts";
import * as lab from "../support/lab.ts";

const BOOT_ID = "cat /proc/sys/kernel/random/boot_id";

test("blank hosts have no runtime, Kubernetes or Python, and do not forward", async () => {
  await lab.useLab("blank");
  const script =
    "for name in containerd runc kubelet python3; do command -v $name || true; done; sysctl -n net.ipv4.ip_forward";
  for (const host of lab.HOSTS) expect(await lab.ssh(host, script)).toBe("0\n");
  expect(lab.isOn(lab.SPARE)).toBe(false);
});

test("a host that reboots keeps its disk and applies its settings, but loses its routes", async () => {
  await lab.useLab("blank", { reuse: true });
  const before = await lab.ssh("w-1", BOOT_ID);
  await lab.ssh("w-1", `ip route add 10.9.0.0/24 via ${lab.HUB}; echo net.ipv4.ip_forward=1 >/etc/sysctl.d/test.conf`);
  await lab.trySsh("w-1", "systemctl reboot");
  await lab.until("a new boot", () => ![before.trim(), ""].includes(lab.currentBoot("w-1").id));
  await lab.powerOn("w-1");
  expect(await lab.ssh("w-1", BOOT_ID)).not.toBe(before);
  expect(await lab.ssh("w-1", "ip route show 10.9.0.0/24; sysctl -n net.ipv4.ip_forward")).toBe("1\n");

  await lab.trySsh("w-1", "systemctl poweroff");
  await lab.until("w-1 to stay off", () => !lab.isOn("w-1"));
});

test("a snapshot keeps changes and deletions, and later writes do not reach it", async () => {
  await lab.useLab("blank");
  onTestFinished(() => lab.removeSnapshot("lab-test"));
  const files = "/usr/local/mark /etc/mark /var/lib/containerd/mark /var/lib/kubelet/mark";
  await lab.ssh("cp-1", `echo saved | tee ${files}; rm /etc/issue`);
  await lab.save("lab-test");
  for (let round = 0; round < 2; round++) {
    await lab.ssh("cp-1", `echo later | tee ${files} /etc/issue`);
    await lab.restore("lab-test");
    expect(await lab.ssh("cp-1", `cat ${files}; test ! -e /etc/issue`)).toBe("saved\n".repeat(4));
  }
});

test("down leaves nothing after a crash", async () => {
  await lab.useLab("blank");
  const roots = ["", ...readdirSync("/sys/fs/cgroup")].map((name) => join("/sys/fs/cgroup", name, lab.cgroup));
  expect(roots.some(existsSync)).toBe(true);
  killAll(processesInHub());
  await removeTree(join(lab.liveDir, "runc"));
  await lab.down();
  // A cgroup can only be removed once it holds no process.
  expect([...roots, lab.liveDir].filter(existsSync)).toEqual([]);
  expect(readFileSync("/proc/mounts", "utf8")).not.toContain(lab.liveDir);
});
