import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../../test/support/processes.ts";
import { apiServer } from "../support/kube.ts";
import { measure } from "../support/measure.ts";

/** So that what is timed is a waiter at rest, not one that is still starting. */
const REST_MS = 300;

export default async function (bench) {
  const { server, must, keelhaul, kubectl, newNamespace } = await apiServer(bench, { auditLog: true });

  /** From sending the pod's new status until the waiter has exited. */
  async function reaction(command) {
    const namespace = await newNamespace();
    const pods = `/api/v1/namespaces/${namespace}/pods`;
    const setReady = (status) =>
      must("PATCH", `${pods}/web/status`, { status: { phase: "Running", conditions: [{ type: "Ready", status }] } });
    await must("POST", pods, { metadata: { name: "web" }, spec: { containers: [{ name: "main", image: "web:1" }] } });
    await setReady("False");
    async function flip() {
      const isItsWatch = ({ verb, objectRef }) => verb === "watch" && objectRef.namespace === namespace;
      await until("the watch", () => server.auditEvents().some(isItsWatch));
      await sleep(REST_MS);
      const sent = performance.now();
      await setReady("True");
      return sent;
    }
    const [{ ended }, sent] = await Promise.all([measure([...command, "-n", namespace, "--timeout", "1m"]), flip()]);
    assert.ok(ended > sent, "the wait ended before the pod was ready");
    return { seconds: (ended - sent) / 1000 };
  }

  await bench.compare({
    job: "Gate reaction",
    ours: () => reaction(keelhaul("wait", "pod/web")),
    baseline: { name: "`kubectl wait`", run: () => reaction(kubectl("wait", "pod/web", "--for=condition=Ready")) },
    goal: "p95 at most 50 ms, and no slower",
    met: (ours, theirs) => ours.seconds <= Math.min(0.05, theirs.seconds),
    runs: 2,
    tail: { samples: 20, quantile: 0.95 },
    warmUp: true,
  });
}
