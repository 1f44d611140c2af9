import { beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { serveCoreDns } from "../lab/images.ts";
import * as lab from "../support/lab.ts";
import { hasCoreDns } from "../support/tools.ts";
import { expectExit, expectNothingToDo, expectUpgraded, setVars, upgrade } from "../support/upgrade.ts";

const COREDNS_OF = { "1.32.3": "v1.11.3", "1.33.4": "v1.12.0", "1.34.3": "v1.12.1" };
const SYSTEM = ["-n", "kube-system"];

// As a resolver does, it asks again once before it gives up.
const ASK = `ask() { timeout 1 nslookup -type=a kubernetes.default.svc.cluster.local 2>&1 | grep -q 10.96.0.1$; }
while :; do if ask || ask; then echo answered; else echo "failed at $(date +%T)"; fi; sleep 0.5; done`;

// A DaemonSet's pod stays through its node's drain.
const CLIENT = {
  apiVersion: "apps/v1",
  kind: "DaemonSet",
  metadata: { name: "asks" },
  spec: {
    selector: { matchLabels: { app: "asks" } },
    template: {
      metadata: { labels: { app: "asks" } },
      spec: {
        nodeSelector: { "kubernetes.io/hostname": "w-2" },
        containers: [{ name: "asks", image: lab.BUSYBOX, args: ["sh", "-c", ASK] }],
      },
    },
  },
};

const answers = async () => (await lab.tryKubectl("logs", "daemonset/asks")).stdout.trim().split("\n");
const coreDns = (kind) => lab.kubectlJson("get", kind, "coredns", ...SYSTEM);

async function expectCoreDns(version, replicas) {
  const { spec, status } = await coreDns("deployment");
  expect(spec.template.spec.containers[0].image).toBe(`${lab.REGISTRY}/coredns:${COREDNS_OF[version]}`);
  expect(status).toMatchObject({ replicas, updatedReplicas: replicas, readyReplicas: replicas });
}

describe.skipIf(!hasCoreDns)("three control planes with CoreDNS, which takes micromamba", () => {
  beforeAll(async () => {
    await serveCoreDns(Object.values(COREDNS_OF));
    await lab.useLab("blank", { version: "1.32.3" });
    // The hosts' own file names loopback, which CoreDNS takes for a loop.
    await Promise.all(lab.HOSTS.map((host) => lab.putFiles(host, { "/etc/upstream.conf": "nameserver 10.77.0.1\n" })));
    lab.editInventory(({ all: { vars } }) => {
      delete vars.kubeadm_config.dns;
      vars.kubelet_config.resolvConf = "/etc/upstream.conf";
      vars.ignore_preflight_errors = ["SystemVerification"];
    });
  });

  test("install ends with names that resolve", async () => {
    await expectExit(lab.keelhaul(["run", "install", "--yes"]), 0);
    await expectCoreDns("1.32.3", 2);
    await lab.kubectl("apply", "-f", "-", { input: stringify(CLIENT) });
    await lab.until("an answer", async () => (await answers())[0] !== "", 60_000, 500);
    expect((await answers())[0]).toBe("answered");
  });

  test("an upgrade to 1.33.4 moves CoreDNS, and names resolve throughout", async () => {
    setVars({ kubernetes_version: "1.33.4" });
    await expectExit(upgrade(), 0);
    await expectUpgraded("1.33.4");
    await expectCoreDns("1.33.4", 2);
    expect((await answers()).filter((line) => line !== "answered")).toEqual([]);
  });

  test("the next, to 1.34.3, keeps an edited Corefile and the number of replicas", async () => {
    const stub = "corp.test:53 {\n    forward . 10.77.0.1\n}\n";
    const patch = { data: { Corefile: (await coreDns("configmap")).data.Corefile + stub } };
    await lab.kubectl("patch", "configmap", "coredns", ...SYSTEM, "-p", JSON.stringify(patch));
    await lab.kubectl("scale", "deployment", "coredns", ...SYSTEM, "--replicas=3");
    setVars({ kubernetes_version: "1.34.3" });
    await expectExit(upgrade(), 0);
    await expectUpgraded("1.34.3");
    await expectCoreDns("1.34.3", 3);
    expect((await coreDns("configmap")).data.Corefile).toContain(stub);
    expect((await answers()).filter((line) => line !== "answered")).toEqual([]);
    await expectNothingToDo();
  });
});
