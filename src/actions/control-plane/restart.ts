import { z } from "zod";
import { type ApplyContext, defineAction, type ReadContext, type Result } from "../../action.ts";
import { guardingEtcd, quorumBlockers } from "../../control-plane/etcd/guard.ts";
import { awaitHealthy, type Instances, instancesOf } from "../../control-plane/health.ts";
import { readLayout, selectComponents } from "../../control-plane/layout.ts";
import { holdsKubelet, restartComponents, startKubeletUndo } from "../../control-plane/stop-start.ts";
import { type Layout, type QuorumPolicy, quorumPolicy } from "../../control-plane/types.ts";
import { duration } from "../../duration.ts";
import { pending, poll } from "../../poll.ts";
import { componentNames, listed } from "./shared.ts";

const input = z.strictObject({
  restart: componentNames,
  quorum: quorumPolicy,
  only_stopped: z
    .union([z.boolean(), duration])
    .default(false)
    .describe("Leaves alone those that are running, or start by themselves within this time: it only ends a back-off"),
});

const policyFor = (before: Instances, quorum: QuorumPolicy) => (before.etcd === undefined ? "ignore" : quorum);

/** The layout, once the components run or the time is up. Just after a boot they are about to start anyway. */
function afterGrace(context: ReadContext, names: string | string[], grace: number): Promise<Layout> {
  const { shell, signal } = context;
  if (grace === 0 || context.planning) return readLayout(shell, signal);
  const until = Date.now() + grace;
  async function check() {
    const layout = await readLayout(shell, signal);
    const stopped = selectComponents(layout, names, shell.host.name).find(({ running }) => !running);
    return stopped && Date.now() < until ? pending(`${stopped.name} is not running`) : layout;
  }
  return poll(check, { what: shell.host.name, signal, interval: 500, progress: (reason) => context.progress(reason) });
}

async function proved(context: ApplyContext, names: string[], before: Instances): Promise<Result> {
  await awaitHealthy(context, names, { replacing: before });
  return { outputs: { restarted: names } };
}

export const restart = defineAction<z.infer<typeof input>, { layout: Layout; names: string[] }>({
  name: "restart",
  input,
  needs: () => ["host"],
  describe: ({ restart: names }) => ({
    summary: `restart ${listed(names)}`,
    disruptions: [{ kind: "restart", target: listed(names) }],
  }),

  async inspect({ restart: wanted, quorum, only_stopped }, context) {
    const { shell } = context;
    const layout = await afterGrace(context, wanted, typeof only_stopped === "number" ? only_stopped : 0);
    const selected = selectComponents(layout, wanted, shell.host.name);
    const components = selected.filter(({ running }) => only_stopped === false || !running);
    if (components.length === 0) return { state: "right", result: { outputs: { restarted: [] } } };
    const names = components.map(({ name }) => name);
    const before = instancesOf(components);
    const kubelet = holdsKubelet(components) ? ", with the kubelet stopped meanwhile" : "";
    const change = {
      summary: `restart ${listed(names)}${kubelet}`,
      disruptions: [{ kind: "restart" as const, target: `${listed(names)} on ${shell.host.name}` }],
      blockers: await quorumBlockers(context, layout, policyFor(before, quorum)),
      undos: [startKubeletUndo(layout, components)],
      memo: { names, before },
    };
    return { state: "change", change, data: { layout, names } };
  },

  apply({ quorum }, { layout, names }, context) {
    const { shell, signal } = context;
    const policy = policyFor(instancesOf(selectComponents(layout, names, shell.host.name)), quorum);
    return guardingEtcd(context, layout, policy, async () => {
      // Other hosts may have held the mutex for minutes.
      const current = policy === "ignore" ? layout : await readLayout(shell, signal);
      const components = selectComponents(current, names, shell.host.name);
      await restartComponents(context, current, components);
      return proved(context, names, instancesOf(components));
    });
  },

  reattach({ quorum }, memo, context) {
    const { names, before } = memo as { names: string[]; before: Instances };
    async function finish() {
      const outcome = await context.shell.attach(context.key, context.signal);
      // After a reboot everything is new. A command that failed is inspected again.
      if (outcome === "never-started" || (outcome !== "lost" && outcome.exit !== 0)) return undefined;
      return proved(context, names, before);
    }
    return policyFor(before, quorum) === "ignore" ? finish() : context.exclusive("etcd", finish);
  },
});
