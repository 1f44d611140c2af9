import assert from "node:assert/strict";
import { keelhaul, kubectlJson } from "../../test/support/lab.ts";

/** The standard output of a running keelhaul. A failure throws. */
export async function succeeded(running) {
  const { code, stdout, output } = await running;
  assert.equal(code, 0, `keelhaul exited ${code}:\n${output.slice(-4000)}`);
  return stdout;
}

export const keelhaulInLab = (...args) => succeeded(keelhaul(args));

/** Judged without keelhaul: five kubelets, and the control plane and kube-proxy, run this version. */
export async function assertVersion(version) {
  const { items } = await kubectlJson("get", "nodes,pods", "-n", "kube-system");
  const kubelets = items.flatMap(({ status }) => status.nodeInfo?.kubeletVersion ?? []);
  const tags = items.flatMap(({ spec }) => /\/kube-.*:(.*)/.exec(spec.containers?.[0].image)?.[1] ?? []);
  assert.deepEqual([kubelets.length, new Set([...kubelets, ...tags])], [5, new Set([`v${version}`])]);
}
