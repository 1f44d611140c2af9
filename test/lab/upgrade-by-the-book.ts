import { until } from "../support/processes.ts";
import { tryKubectl } from "./clients.ts";
import { waitForCluster } from "./health.ts";
import { CONTROL_PLANES, HOSTS, WORKERS } from "./layout.ts";
import { RELEASES } from "./mirror.ts";
import { fetchTo, IGNORE_PREFLIGHT } from "./node-setup.ts";
import { ssh } from "./ssh.ts";

export const replaceProgram = (version, name) =>
  `${fetchTo(RELEASES.kubernetes(version, name), `/usr/local/bin/${name}.new`)}; mv /usr/local/bin/${name}.new /usr/local/bin/${name}`;

const STARTING = /Forbidden|ServiceUnavailable|EOF|connection (refused|reset)/;

/** A new kubelet restarts its API server, which forbids everything until it has read the roles. A person asks again. */
function kubectl(...args) {
  const command = `kubectl ${args.join(" ")}`;
  async function succeeds() {
    const { code, stderr } = await tryKubectl(...args);
    if (code !== 0 && !STARTING.test(stderr)) throw new Error(`${command}: ${stderr}`);
    return code === 0;
  }
  return until(command, succeeds, 360_000, 200);
}

/** Upstream's guide for a cluster from `installByTheBook`, until every pod is Ready: the benchmark's baseline. */
export async function upgradeByTheBook(version) {
  const [first, ...others] = CONTROL_PLANES;
  await Promise.all(HOSTS.map((host) => ssh(host, replaceProgram(version, "kubeadm"))));
  await ssh(first, `kubeadm upgrade apply v${version} --yes ${IGNORE_PREFLIGHT}`);
  for (const host of others) await ssh(host, `kubeadm upgrade node ${IGNORE_PREFLIGHT}`);
  for (const host of HOSTS) {
    if (WORKERS.includes(host)) await ssh(host, `kubeadm upgrade node ${IGNORE_PREFLIGHT}`);
    await kubectl("drain", host, "--ignore-daemonsets", "--timeout=300s");
    await ssh(
      host,
      `${replaceProgram(version, "kubelet")}\n${replaceProgram(version, "kubectl")}\nsystemctl restart kubelet`,
    );
    for (const proof of [`jsonpath={.status.nodeInfo.kubeletVersion}=v${version}`, "condition=Ready"]) {
      await kubectl("wait", `node/${host}`, `--for=${proof}`, "--timeout=300s");
    }
    await kubectl("uncordon", host);
  }
  await kubectl("rollout", "status", "daemonset/kube-proxy", "-n", "kube-system", "--timeout=300s");
  await waitForCluster();
}
