import { once } from "node:events";
import { existsSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { randomUUID } from "node:crypto";
import { until } from "../support/processes.ts";
import { kubernetesDir, projectRoot } from "../support/tools.ts";
import { CONTROL_PLANES, DEFAULT_VERSION, ENDPOINT, hubDir, inventoryFile, kubeconfigFile } from "./layout.ts";
import { attemptInLab, spawnInLab } from "./network.ts";
import { isOn } from "./power.ts";
import { trySsh } from "./ssh.ts";

/** Fetches the admin kubeconfig from a control plane, aimed at the load balancer. False if no host has one. */
export async function fetchKubeconfig() {
  for (const host of CONTROL_PLANES.filter(isOn)) {
    const { code, stdout } = await trySsh(host, "cat /etc/kubernetes/admin.conf");
    if (code !== 0) continue;
    const partial = `${kubeconfigFile}.${randomUUID()}`;
    await writeFile(partial, stdout.replace(/server: .*/, `server: https://${ENDPOINT}`), { mode: 0o600 });
    await rename(partial, kubeconfigFile);
    return true;
  }
  return false;
}

/** This process's environment with kubectl on PATH. The middle version is within one minor of every cluster here. */
export const labEnvironment = async () => ({
  ...process.env,
  PATH: `${await kubernetesDir(DEFAULT_VERSION)}:${process.env.PATH}`,
  KUBECONFIG: kubeconfigFile,
  KUBECACHEDIR: join(hubDir, "kubectl-cache"),
});

/** Gives `{code, stdout, stderr}`. A last argument `{input}` is standard input. */
export async function tryKubectl(...args) {
  const options = { ...(typeof args.at(-1) === "object" ? args.pop() : {}), env: await labEnvironment() };
  if (!existsSync(kubeconfigFile) && !(await fetchKubeconfig())) {
    return { code: 1, stdout: "", stderr: "No control-plane host of the lab has a kubeconfig." };
  }
  const result = await attemptInLab("kubectl", args, options);
  const outdated = result.code !== 0 && /x509|must be logged in|provide credentials/.test(result.stderr);
  return outdated && (await fetchKubeconfig()) ? attemptInLab("kubectl", args, options) : result;
}

/** As tryKubectl, but gives standard output, and a failure throws. */
export async function kubectl(...args) {
  const { code, stdout, stderr } = await tryKubectl(...args);
  if (code !== 0) throw new Error(`kubectl ${args.filter((arg) => typeof arg === "string").join(" ")}: ${stderr}`);
  return stdout;
}

export const kubectlJson = async (...args) => JSON.parse(await kubectl("-o", "json", ...args));

/**
 * Runs the built CLI on the lab's network, with the lab's inventory unless `inventory` is another path or false.
 * Await it for `{code, signal, stdout, stderr, output}`; meanwhile it has `child`, `output()` and `printed(pattern)`.
 */
export function keelhaul(
  args,
  {
    inventory = inventoryFile as string | false,
    env = {},
    program = join(projectRoot, "dist/keelhaul.js"),
    ...options
  }: any = {},
) {
  const words = [program, ...args, ...(inventory ? ["-i", inventory] : [])];
  const child = spawnInLab(process.execPath, words, {
    stdio: ["ignore", "pipe", "pipe"],
    env: { ...process.env, KUBECONFIG: undefined, ...env },
    ...options,
  });
  const seen = { stdout: "", stderr: "", output: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream]?.setEncoding("utf8").on("data", (text) => {
      seen[stream] += text;
      seen.output += text;
    });
  }
  let ended = false;
  const result = once(child, "close").then(([code, signal]) => {
    ended = true;
    return { code, signal, ...seen };
  });
  const printed = (pattern, timeout = 300_000) =>
    until(
      `keelhaul to print ${pattern}`,
      () => {
        if (typeof pattern === "string" ? seen.output.includes(pattern) : pattern.test(seen.output)) return true;
        if (ended) throw new Error(`keelhaul ended without printing ${pattern}:\n${seen.output.slice(-4000)}`);
        return false;
      },
      timeout,
      20,
    );
  return Object.assign(result, { child, output: () => seen.output, printed });
}
