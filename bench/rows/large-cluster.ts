import assert from "node:assert/strict";
import { fillCluster } from "../support/fill-cluster.ts";
import { apiServer } from "../support/kube.ts";
import { measure, measureSaying } from "../support/measure.ts";

/** Counts without keeping kubectl's hundreds of megabytes. Only an item's own `uid` is indented this far. */
async function countItems(stream) {
  const mark = `\n${" ".repeat(16)}"uid"`;
  let [count, rest] = [0, ""];
  for await (const chunk of stream) {
    const text = rest + chunk.toString("latin1");
    count += text.split(mark).length - 1;
    rest = text.slice(1 - mark.length);
  }
  return count;
}

export default async function (bench) {
  const cluster = await apiServer(bench);
  const { must, keelhaul, kubectl } = cluster;
  const nodes = bench.scaled(5000);
  const objects = 11 * nodes;
  await fillCluster(cluster, nodes);

  async function getAll() {
    const { sample, output } = await measure(kubectl("get", "nodes,pods", "-A", "-o", "json"), { read: countItems });
    assert.equal(output, objects);
    return sample;
  }
  const compare = (what, ours) =>
    bench.compare({
      job: `${what} over ${nodes} nodes and ${10 * nodes} pods`,
      ours,
      baseline: { name: "`kubectl get -o json`", run: getAll },
      goal: "no slower, half the memory",
      met: (own, theirs) => own.seconds <= theirs.seconds && 2 * own.megabytes <= theirs.megabytes,
      runs: 3,
      showsMemory: true,
    });

  const workflow = bench.write("gate.yaml", {
    name: "everything",
    tasks: {
      nodes: { wait: { kind: "Node", count: nodes }, timeout: "2m" },
      pods: { wait: { kind: "Pod", count: 10 * nodes }, timeout: "2m" },
    },
  });
  await compare("A gate", async () => (await measure(keelhaul("run", workflow, "--yes"))).sample);

  const waiting = { reason: "ImagePullBackOff", message: 'Back-off pulling image "web:1"' };
  await must("PATCH", "/api/v1/namespaces/team-0/pods/web-0-9/status", {
    status: {
      conditions: [{ type: "Ready", status: "False" }],
      containerStatuses: [{ name: "main", image: "web:1", ready: false, state: { waiting } }],
    },
  });
  await compare("`diagnose`", () => measureSaying(/web-0-9/, keelhaul("diagnose"), { code: 1 }));
}
