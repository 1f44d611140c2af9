import { apiserviceDeadlock, cureDeadlockByHand, untilAvailable, untilBackOff } from "../../test/lab/faults/index.ts";
import { useLab } from "../../test/support/lab.ts";
import { keelhaulInLab } from "../support/lab.ts";
import { timed } from "../support/measure.ts";

const GROUPS = ["metrics.k8s.io"];

async function deadlock(backOff) {
  await useLab("by-the-book");
  await apiserviceDeadlock({ groups: GROUPS });
  if (backOff) await untilBackOff(backOff);
}

/** `recover` goes on to check the whole cluster after the API is back. That must succeed, and is not timed. */
async function recover() {
  const [sample] = await Promise.all([timed(() => untilAvailable(GROUPS)), keelhaulInLab("run", "recover", "--yes")]);
  return sample;
}

// By hand, the cure sits out the kubelet's back-off, so its time depends on how long the fault has lasted.
const CASES = [
  { job: "Deadlock to Available, from the second crash", runs: 2 },
  { job: "Deadlock to Available, once the back-off is 80 s", backOff: "1m20s", runs: 1 },
];

export default async function (bench) {
  for (const { job, backOff, runs } of CASES) {
    const byHand = () => timed(() => cureDeadlockByHand(GROUPS));
    await bench.compare({
      job,
      ours: () => deadlock(backOff).then(recover),
      baseline: { name: "the fix by hand", run: () => deadlock(backOff).then(byHand) },
      goal: "3× faster, and at most 30 s",
      met: (ours, theirs) => ours.seconds <= Math.min(30, theirs.seconds / 3),
      runs,
    });
  }
}
