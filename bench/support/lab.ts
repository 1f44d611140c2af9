import assert from "node:assert/strict";
import { keelhaul, kubectlJson } from "../../test/support/lab.ts";

/** Runs the CLI on the lab, and gives its standard output. A failure throws. */
export async function keelhaulInLab(...args) {
  const { code, stdout, output } = await keelhaul(args);
  assert.equal(code, 0, `keelhaul ${args.join(" ")} exited ${code}:\n${output.slice(-4000)}`);
  return stdout;
}

/** Judged without keelhaul: five kubelets, and the control plane and kube-proxy, run this version. */
export async function assertVersion(version) {
  const { items } = await kubectlJson("get", "nodes,pods", "-n", "kube-system");
  const kubelets = items.flatMap(({ status }) => status.nodeInfo?.kubeletVersion ?? []);
  const tags = items.flatMap(({ spec }) => /\/kube-.*:(.*)/.exec(spec.containers?.[0].image)?.[1] ?? []);
  assert.deepEqual([kubelets.length, new Set([...kubelets, ...tags])], [5, new Set([`v${version}`])]);
}
