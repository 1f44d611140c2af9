import { afterAll, beforeAll, describe, expect, test } from "vitest";
import {
  BUSYBOX,
  CONTROL_PLANES,
  HOSTS,
  isOn,
  kubeconfigFile,
  kubectlJson,
  powerOn,
  putFiles,
  ssh,
  until,
  useLab,
  WORKERS,
} from "../support/lab.ts";
import { changesOf, disrupted, messagesOf, notesOf, set, settled } from "../support/openshift/index.ts";
import { dressLabAsOpenShift } from "../support/openshift/lab.ts";
import { hasOutside } from "../support/outside.ts";
import { planThenRun } from "../support/plan-check.ts";

/** Stand-ins that record their arguments. */
const SCRIPTS = {
  "/usr/local/bin/cluster-backup.sh": '#!/bin/sh\necho "backup $*" >>/var/log/asked\n',
  "/usr/local/bin/shutdown": '#!/bin/sh\necho "shutdown $*" >>/var/log/asked\n',
};

const asked = (host) => ssh(host, "cat /var/log/asked; : >/var/log/asked");
const cordoned = async () => (await kubectlJson("get", "nodes")).items.filter(({ spec }) => spec.unschedulable);

describe.skipIf(!hasOutside)("openshift/shutdown and openshift/recover on real hosts", () => {
  let lab;
  beforeAll(async () => {
    await useLab("by-the-book");
    lab = await dressLabAsOpenShift();
    const template = {
      metadata: { labels: { app: "daemon" } },
      spec: { nodeSelector: { no: "node" }, containers: [{ name: "daemon", image: BUSYBOX }] },
    };
    await lab.api.create("/apis/apps/v1/namespaces/openshift-machine-config-operator/daemonsets", {
      metadata: { name: "machine-config-daemon" },
      spec: { selector: { matchLabels: { app: "daemon" } }, template },
    });
    await lab.ingress.addController();
    for (const host of HOSTS) {
      await putFiles(host, SCRIPTS);
      await ssh(host, `chmod +x ${Object.keys(SCRIPTS).join(" ")}`);
    }
    await settled(lab.api);
  });
  afterAll(async () => {
    lab?.close();
    await useLab("by-the-book");
  });

  test("with only a kubeconfig, real pods run the scripts on the hosts", async () => {
    const options = { inventory: false, env: { KUBECONFIG: kubeconfigFile }, cwd: lab.folder };
    const backup_dir = "/var/a $(MINUTES) $$ b";
    const stopped = await planThenRun("openshift/shutdown", set({ backup_dir }), options);
    expect(stopped.code, messagesOf(stopped)).toBe(0);
    expect(await Promise.all(HOSTS.map(asked))).toEqual([
      `backup ${backup_dir}\nshutdown -h +2\n`,
      ...["+2", "+2", "+1", "+1"].map((time) => `shutdown -h ${time}\n`),
    ]);
    const recovered = await planThenRun(
      "openshift/recover",
      set({ stable_for: "0s", operator_timeout: "1m" }),
      options,
    );
    expect(recovered.code, messagesOf(recovered)).toBe(0);
    expect(await cordoned()).toEqual([]);
  });

  test("over SSH, the hosts go off, and come back although a kubelet does not start by itself", async () => {
    await lab.stopControllers();
    await ssh("w-1", "systemctl disable kubelet");
    const stopped = await planThenRun("openshift/shutdown");
    expect(stopped.code, messagesOf(stopped)).toBe(0);
    expect(disrupted(stopped, "poweroff")).toEqual([...WORKERS, ...CONTROL_PLANES]);
    expect(changesOf(stopped)).toContain("Back up over SSH");
    await until("the hosts to be off", () => !HOSTS.some(isOn));

    const params = set({ stable_for: "0s", start_timeout: "2m", operator_timeout: "1m" });
    const recovered = await planThenRun("openshift/recover", params, { whileRunning: () => powerOn(...HOSTS) });
    expect(recovered.code, messagesOf(recovered)).toBe(0);
    expect(notesOf(recovered)).toContain("The kubelet of w-1 was not running");
    expect(await cordoned()).toEqual([]);
    expect(await asked("cp-1")).toBe("backup /home/core/assets/backup\n");
  });
});
