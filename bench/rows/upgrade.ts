import { deployWeb, startProbes } from "../../test/lab/traffic.ts";
import { upgradeByTheBook } from "../../test/lab/upgrade-by-the-book.ts";
import { useLab, waitForCluster } from "../../test/support/lab.ts";
import { assertVersion, keelhaulInLab } from "../support/lab.ts";
import { timed } from "../support/measure.ts";

const VERSION = "1.34.3";

async function whileServing(upgrade) {
  await useLab("by-the-book");
  await deployWeb();
  const probes = await startProbes();
  const upgraded = timed(upgrade);
  await Promise.allSettled([upgraded]);
  const { api, service } = await probes.stop();
  const { seconds } = await upgraded;
  await assertVersion(VERSION);
  return { seconds, failedRequests: api.failures.length + service.failures.length, gapSeconds: api.longestGap / 1000 };
}

async function upgrade() {
  await keelhaulInLab("run", "upgrade", "--yes", "--set", `kubernetes_version=${VERSION}`);
  await waitForCluster();
}

export default (bench) =>
  bench.compare({
    job: "Upgrade, 3 + 2 nodes",
    ours: () => whileServing(upgrade),
    baseline: { name: "kubeadm by the book", run: () => whileServing(() => upgradeByTheBook(VERSION)), runs: 1 },
    goal: "5× faster, no more failed requests, no API gap over 2 s",
    met: (ours, theirs) =>
      ours.seconds * 5 <= theirs.seconds && ours.failedRequests <= theirs.failedRequests && ours.gapSeconds <= 2,
    runs: 2,
  });
