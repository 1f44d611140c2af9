import {
  DEFAULT_VERSION,
  editInventory,
  installByTheBook,
  keelhaul,
  useLab,
  waitForCluster,
} from "../../test/support/lab.ts";
import { assertVersion, succeeded } from "../support/lab.ts";
import { secondsSince, timed } from "../support/measure.ts";

async function onFreshHosts(install) {
  await useLab("runtime");
  // The book puts no configuration file on its nodes.
  editInventory(({ all }) => delete all.vars.node_config);
  const sample = await install();
  await assertVersion(DEFAULT_VERSION);
  return sample;
}

/** The run goes on to prove the pod network, which the book does not. That must succeed, and is timed apart. */
async function install() {
  const start = performance.now();
  const running = keelhaul(["run", "install", "--yes", "-o", "json"]);
  const ready = () => running.printed(/"task-finished".*"task":"network"/).then(() => waitForCluster());
  const ended = succeeded(running).then(() => secondsSince(start));
  const [{ seconds }, wholeSeconds] = await Promise.all([timed(ready), ended]);
  return { seconds, wholeSeconds };
}

export default (bench) =>
  bench.compare({
    job: "Install, 3 + 2 nodes, until all system pods are Ready",
    ours: () => onFreshHosts(install),
    baseline: { name: "kubeadm by the book", run: () => onFreshHosts(() => timed(() => installByTheBook())) },
    goal: "2× faster",
    met: (ours, theirs) => ours.seconds * 2 <= theirs.seconds,
    runs: 3,
  });
