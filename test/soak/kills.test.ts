import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { apiServiceName, apiserviceDeadlock, untilAvailable } from "../lab/faults/index.ts";
import { etcdMembers, readyNodes } from "../support/install.ts";
import { CONTROL_PLANES, HOSTS, keelhaul, kubectl, useLab } from "../support/lab.ts";
import { apiService, recover, storyOf } from "../support/recover.ts";

const KILLS_EACH = 25;
const GROUP = "metrics.k8s.io";

const delaysUpTo = (max) => fc.sample(fc.noBias(fc.integer({ min: 0, max })), { seed: 7, numRuns: KILLS_EACH });

/** Runs a workflow to its end. Each sitting is killed after the next delay, which is then used up, and resumed. */
async function throughKills(workflow, delays) {
  for (let words = ["run", workflow]; ; words = ["resume"]) {
    const running = keelhaul([...words, "--yes", "-o", "json"]);
    await running.printed('"run-started"');
    if (delays.length > 0 && (await Promise.race([running, sleep(delays[0], "due")])) === "due") {
      delays.shift();
      running.child.kill("SIGKILL");
    }
    const { code, signal, output } = await running;
    if (signal && !output.includes('"run-finished"')) continue;
    expect(code ?? 0, storyOf(output)).toBe(0);
    return;
  }
}

test(`install, killed at ${KILLS_EACH} random instants, ends with one whole cluster`, async () => {
  for (const delays = delaysUpTo(2500); delays.length > 0; ) {
    await useLab("blank");
    await throughKills("install", delays);
    expect(await readyNodes()).toEqual(HOSTS);
    expect(await etcdMembers("cp-1")).toEqual(CONTROL_PLANES);
    expect((await keelhaul(["plan", "install", "--exit-code"])).code).toBe(0);
  }
}, 900_000);

test(`recover, killed at ${KILLS_EACH} random instants, cures the deadlock and leaves nothing behind`, async () => {
  for (const delays = delaysUpTo(1500); delays.length > 0; ) {
    await apiserviceDeadlock({ powerCut: false });
    const before = await apiService(apiServiceName(GROUP));
    await throughKills("recover", delays);
    await untilAvailable([GROUP], 5000);
    expect(await apiService(apiServiceName(GROUP))).toEqual(before);
    expect(await kubectl("get", "configmaps,replicasets", "-A", "-o", "name")).not.toMatch(
      /keelhaul-(suspended|canary)/,
    );
    expect((await recover(0)).changes).toEqual([]);
  }
}, 900_000);
