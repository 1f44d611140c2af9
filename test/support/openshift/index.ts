import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { startApiServer } from "../api-server.ts";
import { planThenRunOn } from "../plan-check.ts";
import { until } from "../processes.ts";
import { workspace } from "../workspace.ts";
import { clientOf, installCrds } from "./client.ts";
import { ingressOperator } from "./ingress.ts";
import { kubelets } from "./kubelets.ts";
import { machineConfigOperator, poolLabel, POOLS } from "./machine-config.ts";
import { VERSION, versionOperator } from "./version.ts";

export const RELEASE = "4.15.2";
export const MASTERS = ["m-1", "m-2", "m-3"];
export const NAMESPACES = [
  "ingress",
  "ingress-operator",
  "config",
  "config-managed",
  "machine-config-operator",
  "kube-apiserver-operator",
].map((name) => `openshift-${name}`);

/** Runs the controllers in turn until `stop`, which throws if one met anything but a race with a deletion or a write. */
export function runControllers(controllers, interval = 100) {
  const faults = [];
  let stopped = false;
  const loop = (async () => {
    for (; !stopped; await sleep(interval)) {
      for (const controller of controllers) {
        await controller.reconcile().catch((error) => [404, 409].includes(error.status) || faults.push(error));
      }
    }
  })();
  return async function stop() {
    stopped = true;
    await loop;
    if (faults.length > 0) throw faults[0];
  };
}

/** The operators, with the objects that an installation starts from. No node is made. */
export async function installOperators(api, routerContainer?) {
  await installCrds(api);
  for (const name of NAMESPACES) await api.create("/api/v1/namespaces", { metadata: { name } });
  const machines = machineConfigOperator(api);
  const version = versionOperator(api, machines);
  const ingress = ingressOperator(api, routerContainer);
  for (const pool of ["master", "worker"]) await machines.addPool(pool, RELEASE, poolLabel(pool));
  await version.install(RELEASE);
  return { machines, version, ingress };
}

export const settled = (api) =>
  until("the cluster to settle", async () => {
    const [{ status }, pools] = await Promise.all([api.get(VERSION), api.list(POOLS)]);
    const isDone = (pool) =>
      pool.status?.observedGeneration === pool.metadata.generation && pool.status.conditions[0].status === "True";
    return status.history[0].state === "Completed" && pools.every(isDone);
  });

export const set = (values) =>
  Object.entries(values).flatMap(([key, value]) => [
    "--set",
    `${key}=${typeof value === "string" ? value : JSON.stringify(value)}`,
  ]);

export const messagesOf = ({ failures }) => failures.map(({ message }) => message).join("\n");
export const notesOf = ({ events }) => events.flatMap(({ type, text }) => (type === "note" ? [text] : [])).join("\n");
export const changesOf = ({ events }) => events.flatMap(({ type, title }) => (type === "intent" ? [title] : []));
export const disrupted = ({ plan }, kind) =>
  plan.disruptions
    .filter((one) => one.kind === kind)
    .flatMap(({ targets }) => targets.flatMap((target) => target.split(", ")));

/**
 * A real API server, controller manager and scheduler with OpenShift's CRDs, three masters and these workers.
 * The operators and the kubelets are the small controllers of this folder.
 */
export async function startOpenShift(workers = []) {
  const controllers = ["deployment", "replicaset", "disruption", "csrsigning"];
  const server = await startApiServer({ auditLog: true, scheduler: true, controllers });
  const api = clientOf(server.request);
  const nodes = kubelets(api);
  const operators = await installOperators(api);
  for (const name of MASTERS) await nodes.add(name, "master");
  for (const name of workers) await nodes.add(name, "worker");
  await operators.ingress.addController();
  const stopControllers = runControllers([nodes, ...Object.values(operators)]);

  /** The built CLI with only a kubeconfig, in a folder of its own. Await it for its result; meanwhile it has `printed`. */
  function cliIn(folder = workspace()) {
    return (args) => {
      const { child, seen, ended } = folder.start(args, { KUBECONFIG: server.kubeconfig });
      onTestFinished(() => void child.kill("SIGKILL"));
      async function printed(pattern) {
        const isThere = () => pattern.test(seen.stdout);
        await until("its output", () => isThere() || child.stdout.closed, 30_000).catch(() => {});
        if (!isThere())
          throw new Error(`keelhaul did not print ${pattern}:\n${seen.stdout.slice(-2000)}${seen.stderr}`);
      }
      return Object.assign(ended, { child, printed });
    };
  }

  return {
    ...operators,
    server,
    api,
    nodes,
    cliIn,
    planThenRun: (workflow, params = {}, whileRunning?) =>
      planThenRunOn(server, workflow, set(params), { cli: cliIn(), whileRunning }),
    diagnose: async () => JSON.parse((await cliIn()(["diagnose", "-o", "json"])).stdout),
    stop: () => stopControllers().finally(server.stop),
  };
}
