import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import {
  apiServiceName,
  apiserviceDeadlock,
  etcdNospace,
  expiredCerts,
  WEBHOOK,
  webhookDeadlock,
} from "../lab/faults/index.ts";
import { kubectl, kubectlJson, putFiles, ssh, until, useLab } from "../support/lab.ts";
import { planThenRun } from "../support/plan-check.ts";
import { apiService, causes, recover, runSteps, storyOf } from "../support/recover.ts";

const GROUPS = ["metrics.k8s.io", "servicecatalog.k8s.io"];
const LEASE = ["lease", "-n", "kube-system", "kube-controller-manager"];
const lease = async () => (await kubectlJson("get", ...LEASE)).spec;
const discovery = (group) => kubectl("get", "--raw", `/apis/${group}/v1beta1`);

// Each case leaves the cluster as the next one needs it.
describe("kubeadm's layout", () => {
  beforeAll(() => useLab("installed"));

  test("a healthy cluster has no finding, and is left as it is", async () => {
    expect(await causes()).toEqual([]);
    expect((await recover(0)).changes).toEqual([]);
  });

  test("a leader's host frees its lease once it has ended, and not while it lives", async () => {
    const name = "kube-controller-manager";
    const release = { hosts: "control_plane", release_lease: name, from_host: true };
    async function changesOf(steps) {
      const { code, output } = await runSteps(steps, ["-o", "json"]);
      expect(code, storyOf(output)).toBe(0);
      return storyOf(output).match(/(?<= intent \S+ ).*/g) ?? [];
    }
    expect(await changesOf([release])).toEqual([]);

    const { holderIdentity } = await lease();
    const [host] = holderIdentity.split("_");
    expect(await changesOf([{ hosts: host, restart: name }, release])).toEqual([
      expect.stringContaining(`${host} restart ${name}`),
      `${host} free the lease of ${name}, whose holder is gone`,
    ]);
    await until("a successor", async () => ![holderIdentity, ""].includes((await lease()).holderIdentity), 30_000, 200);

    const [successor] = (await lease()).holderIdentity.split("_");
    // As the successor's container would look after its host's clock was set back.
    await ssh(successor, `touch -d tomorrow /var/lib/kubelet/pods/*/containers/${name}/*`);
    expect(await changesOf([release])).toEqual([]);
    await ssh(successor, `touch -d yesterday /var/lib/kubelet/pods/*/containers/${name}/*`);
  });

  test("E4: a full etcd takes writes again", async () => {
    await etcdNospace();
    expect((await recover(0)).notes("fixed")).toContain("takes writes again");
    await kubectl("create", "configmap", "written");
  });

  test("A5: a webhook that refuses its own backend is named, and relaxed only on request", async () => {
    onTestFinished(() => kubectl("delete", "validatingwebhookconfiguration", WEBHOOK.name));
    await webhookDeadlock();
    const named = await recover(1);
    expect(named.changes).toEqual([]);
    expect(named.failures[0].message).toContain(WEBHOOK.hook);

    await recover(0, ["--set", "relax_webhooks=true"]);
    const { webhooks } = await kubectlJson("get", "validatingwebhookconfiguration", WEBHOOK.name);
    expect(webhooks[0].failurePolicy).toBe("Fail");
    await kubectl("run", "allowed", "--image=none", "--dry-run=server");
  });

  test("A2: Deadlock, with two dead APIServices at once", async () => {
    await apiserviceDeadlock({ groups: GROUPS, powerCut: false });
    const before = await Promise.all(GROUPS.map(apiServiceName).map(apiService));
    expect((await causes())[0]).toBe("discovery-deadlock");
    const { plan, code, output } = await planThenRun("recover");
    if (process.env.KEELHAUL_TEST_VERBOSE) console.log(storyOf(output));
    expect(code, storyOf(output)).toBe(0);
    expect(JSON.stringify(plan)).toContain("remove APIService v1beta1.metrics.k8s.io");
    expect(await Promise.all(GROUPS.map(apiServiceName).map(apiService))).toEqual(before);
    await Promise.all(GROUPS.map(discovery));
    expect(await kubectl("get", "configmaps,replicasets", "-A", "-o", "name")).not.toMatch(
      /keelhaul-(suspended|canary)/,
    );
  });

  test("Reboot: after a power cut the backend is Running, and only its discovery fails", async () => {
    await apiserviceDeadlock({ groups: [GROUPS[1]], running: true });
    expect((await causes())[0]).toBe("discovery-deadlock");
    // The dead leader's term has not run out, as just after a short outage, and would outlast the run.
    const spec = { acquireTime: (await lease()).renewTime, leaseDurationSeconds: 3600 };
    await kubectl("patch", ...LEASE, "--patch", JSON.stringify({ spec }));
    const { changes } = await recover(0);
    expect(changes.find((change) => change.startsWith("remove "))).toContain(apiServiceName(GROUPS[1]));
    await discovery(GROUPS[1]);
  });

  test("C2, C3: expired certificates, swap, lost forwarding and a disabled kubelet, with the API down", async () => {
    await ssh("w-1", "systemctl disable -q kubelet; rm /etc/sysctl.d/*keelhaul*");
    await expiredCerts();
    // A host's /proc/swaps is a file of its own, so this swap is too.
    await putFiles("w-2", {
      "/etc/fstab": "/swap.img none swap sw,noauto 0 0\n",
      "/usr/local/sbin/swapoff": "#!/bin/sh\nhead -n 1 /proc/swaps >/tmp/swaps; cat /tmp/swaps >/proc/swaps\n",
    });
    await ssh("w-2", "chmod +x /usr/local/sbin/swapoff; echo '/swap.img file 1024 0 -2' >>/proc/swaps");

    const fixed = (await recover(0)).notes("fixed");
    expect(fixed.match(/kubelet's certificate/g)).toHaveLength(5);
    expect(fixed.match(/control plane's certificates/g)).toHaveLength(3);
    expect(await ssh("w-2", "cat /etc/fstab; wc -l </proc/swaps")).toMatch(/^#.*swap.img.*\n1\n$/);
    expect(
      await ssh("w-1", "systemctl is-enabled kubelet; cat /proc/sys/net/ipv4/ip_forward /etc/sysctl.d/*keelhaul*"),
    ).toBe("enabled\n1\nnet.ipv4.ip_forward = 1\n");
  });
});
