import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../support/processes.ts";
import { startSshd } from "../support/sshd.ts";
import { projectRoot } from "../support/tools.ts";
import { workspace } from "../support/workspace.ts";

// Real apt and dpkg, on an empty database in the host's own /var. Installing `updates` holds the lock until /run/go.
const PREPARE = `
rm -rf /etc/apt /etc/dpkg/dpkg.cfg.d; mkdir -p /etc/apt/apt.conf.d /etc/apt/preferences.d /etc/apt/sources.list.d
: >/var/lib/dpkg/status; : >/var/lib/dpkg/triggers/File
mkdir -p /var/staged/1.34.3; cd /var/staged/1.34.3
for name in updates kubelet; do
  mkdir -p -m 755 $name/DEBIAN
  printf 'Package: %s\\nVersion: 1.34.3\\nArchitecture: all\\nMaintainer: none\\nDescription: none\\n' $name >$name/DEBIAN/control
done
printf '#!/bin/sh\\ntouch /run/held; until [ -e /run/go ]; do sleep 0.05; done\\n' >updates/DEBIAN/postinst
chmod 755 updates/DEBIAN/postinst
for name in updates kubelet; do dpkg-deb -b $name $name.deb; done
echo ./kubelet.deb >wanted; echo kubelet >held; : >apt.conf`;

// apt prints nothing until it has the lock. Between its tries it is in clock_nanosleep, which is call 230.
const SLEEPING_APT = `for name in $(grep -slx apt-get /proc/[0-9]*/comm); do
  [ ! \${name%/*}/ns/mnt -ef /proc/self/ns/mnt ] || grep -s '^230 ' \${name%/*}/syscall || true
done`;

test("C5: the upgrade's packages wait for whoever holds dpkg's lock, who finishes unharmed", async () => {
  const sshd = await startSshd();
  onTestFinished(() => sshd.stop());
  await sshd.exec(PREPARE);
  const holder = sshd.exec("dpkg -i /var/staged/1.34.3/updates.deb");
  await until("the lock to be held", () => existsSync(sshd.path("/run/held")));

  const node = { work_dir: "/var/staged", files: [], packager: "deb", packages: ["kubelet"] };
  const uses = join(projectRoot, "workflows/parts/replace-programs.yaml");
  const space = workspace({
    "inventory.yaml": JSON.stringify({ workers: { hosts: { w: sshd.hostVars } } }),
    "flow.yaml": JSON.stringify({ steps: [{ hosts: "w", uses, with: { kubernetes_version: "1.34.3", node } }] }),
  });
  const running = space.keelhaul(["run", "flow.yaml", "-i", "inventory.yaml", "--yes"]);
  await until("apt to wait", () => sshd.exec(SLEEPING_APT));
  await sshd.exec("touch /run/go");
  const [{ code, output }] = await Promise.all([running, holder]);
  expect(code, output).toBe(0);
  expect(await sshd.exec("dpkg-query -Wf '${Package} ${Status};'")).toBe(
    "kubelet hold ok installed;updates install ok installed;",
  );
});
