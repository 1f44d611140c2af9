import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { SURVEY } from "../../src/actions/teardown/wipe-scripts.ts";
import { startApiServer } from "../support/api-server.ts";
import { addLiveNode, microTimeAgo, must, NODE_LEASES } from "../support/kube.ts";
import { until } from "../support/processes.ts";
import { startSshd } from "../support/sshd.ts";
import { workspace } from "../support/workspace.ts";

let server;
beforeAll(async () => void (server = await startApiServer()));
afterAll(() => server?.stop());

const beat = (node, millisecondsAgo) =>
  must(server, "PATCH", `${NODE_LEASES}/${node}`, { spec: { renewTime: microTimeAgo(millisecondsAgo) } });

function canRemove(node) {
  const space = workspace({ "flow.yaml": `steps: [{can_remove: ${node}}]` });
  return space.start(["run", "flow.yaml", "--yes", "-o", "json", "--kubeconfig", server.kubeconfig]);
}

test("a node out of reach whose clock is slow is not taken for dead while it sends heartbeats", async () => {
  await addLiveNode(server, "slow");
  await beat("slow", 600_000);
  const { ended, seen, child } = canRemove("slow");
  await until("the first look", () => seen.stdout.includes("may yet send") || child.exitCode !== null);
  await beat("slow", 590_000);
  expect(await ended).toMatchObject({ code: 4, output: expect.stringContaining("slow is running") });
});

test("a node that is marked silent and has an old lease is dead without a wait", async () => {
  await addLiveNode(server, "dead", "Unknown");
  await beat("dead", 600_000);
  expect(await canRemove("dead").ended).toMatchObject({ code: 0, output: expect.not.stringContaining("may yet send") });
});

// Only the list: the wipe itself ends processes and rules, which this host shares with the machine.
test("what a broken-off upgrade set aside is among what a wipe deletes", async () => {
  const sshd = await startSshd();
  onTestFinished(() => sshd.stop());
  await sshd.exec("mkdir -p /var/lib/keelhaul/upgrade/manifests-before");
  expect((await sshd.exec(SURVEY)).split("\n")).toContain("/var/lib/keelhaul/upgrade");
});
