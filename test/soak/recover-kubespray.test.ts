import { beforeAll, describe, expect, test } from "vitest";
import { powerCycle, powerOff, ssh, tryKubectl, until, useLab } from "../support/lab.ts";
import { recover, runSteps } from "../support/recover.ts";

describe("kubespray's layout", () => {
  beforeAll(() => useLab("kubespray"));

  test("a host that stays down is named, and the rest is still put right", async () => {
    await ssh("cp-2", "systemctl disable -q etcd kubelet");
    await Promise.all([powerOff("cp-3"), powerCycle("cp-2")]);
    const { notes, failures } = await recover(1, ["--set", "host_timeout=3s"]);
    expect(failures.map(({ host }) => host)).toEqual(["cp-3"]);
    expect(notes("fixed")).toContain("etcd, kubelet on cp-2");
    // With etcd apart, an API server keeps sending to the dead member until its keepalive to it fails.
    const write = () => tryKubectl("annotate", "namespace", "default", "written=yes", "--overwrite");
    await until("a write", async () => (await write()).code === 0, 90_000, 500);
  });

  test("E3: with one member down, another is not restarted", async () => {
    const started = () => ssh("cp-1", "systemctl show -p MainPID etcd");
    const before = await started();
    const { code, output } = await runSteps([{ hosts: "cp-1", restart: "etcd" }]);
    expect(output).toContain("etcd3 is down");
    expect(code).toBe(4);
    expect(await started()).toBe(before);
  });
});
