import { DEFAULT_VERSION, installByTheBook, useLab, waitForCluster } from "../../test/support/lab.ts";
import { assertVersion, keelhaulInLab } from "../support/lab.ts";
import { timed } from "../support/measure.ts";

async function onFreshHosts(install) {
  await useLab("runtime");
  const sample = await timed(install);
  await assertVersion(DEFAULT_VERSION);
  return sample;
}

export default (bench) =>
  bench.compare({
    job: "Install, 3 + 2 nodes, until all system pods are Ready",
    ours: () => onFreshHosts(() => keelhaulInLab("run", "install", "--yes").then(() => waitForCluster())),
    baseline: { name: "kubeadm by the book", run: () => onFreshHosts(() => installByTheBook()) },
    goal: "2× faster",
    met: (ours, theirs) => ours.seconds * 2 <= theirs.seconds,
    runs: 3,
  });
