import { apiserviceDeadlock, cureDeadlockByHand, untilAvailable } from "../../test/lab/faults/index.ts";
import { useLab } from "../../test/support/lab.ts";
import { keelhaulInLab } from "../support/lab.ts";
import { timed } from "../support/measure.ts";

const GROUPS = ["metrics.k8s.io"];

async function deadlock() {
  await useLab("by-the-book");
  await apiserviceDeadlock({ groups: GROUPS });
}

/** `recover` goes on to check the whole cluster after the API is back. That must succeed, and is not timed. */
async function recover() {
  const [sample] = await Promise.all([timed(() => untilAvailable(GROUPS)), keelhaulInLab("run", "recover", "--yes")]);
  return sample;
}

export default (bench) =>
  bench.compare({
    job: "Deadlock to Available",
    ours: () => deadlock().then(recover),
    baseline: { name: "the fix by hand", run: () => deadlock().then(() => timed(() => cureDeadlockByHand(GROUPS))) },
    goal: "3× faster, and at most 30 s",
    met: (ours, theirs) => ours.seconds <= Math.min(30, theirs.seconds / 3),
    runs: 2,
  });
