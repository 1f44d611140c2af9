import assert from "node:assert/strict";
import { useLab } from "../../test/support/lab.ts";
import { keelhaulInLab } from "../support/lab.ts";
import { timed } from "../support/measure.ts";

async function runWithoutChange(workflow) {
  const events = (await keelhaulInLab("run", workflow, "--yes", "-o", "json")).trim().split("\n");
  const { status, changes } = JSON.parse(events.at(-1));
  assert.deepEqual({ status, changes }, { status: "done", changes: 0 });
}

async function planWithoutChange() {
  const { counts } = JSON.parse(await keelhaulInLab("plan", "install", "-o", "json"));
  assert.ok(counts.right > 0 && counts.change + counts.unknown + counts.fails === 0, JSON.stringify(counts));
}

const JOBS = {
  "`install` again, with nothing to do": () => runWithoutChange("install"),
  "`plan install` on the running cluster": planWithoutChange,
  "`recover` on a healthy cluster": () => runWithoutChange("recover"),
};

export default async function (bench) {
  await useLab("installed");
  for (const [job, work] of Object.entries(JOBS)) {
    const met = (ours) => ours.seconds <= 2;
    await bench.compare({ job, ours: () => timed(work), goal: "2 s", met, runs: 5, warmUp: true });
  }
}
