import { z } from "zod";
import { type ApplyContext, defineAction } from "../../action.ts";
import { scoped } from "../../async.ts";
import { ownPods, readLayout } from "../../control-plane/layout.ts";
import { outputOf } from "../../control-plane/sections.ts";
import { type Layout, quorumPolicy } from "../../control-plane/types.ts";
import { unifiedDiff } from "../../diff.ts";
import { KUBELET_BEFORE, type KubeletHost, readKubeletHost } from "../../upgrade/kubelet-host.ts";
import { awaitKubelet, configure, rollback } from "../../upgrade/kubelet-swap.ts";
import { awaitBack, planRestart, type Restart, restartSafely } from "../../upgrade/safe-restart.ts";
import { formatFields, overlay, readClusterSettings } from "../../upgrade/settings.ts";
import { filesKey } from "../../upgrade/swap.ts";
import { target } from "../../upgrade/target.ts";

const input = z.strictObject({
  swap_kubelet: target,
  was: z.string().optional().describe("The kubelet's version before its package was installed, which may restart it"),
  quorum: quorumPolicy,
});

type Input = z.infer<typeof input>;

const STOP = "systemctl daemon-reload; systemctl stop kubelet; date +%s%3N";

async function prove(context: ApplyContext, version: string, since: number, restart?: Restart): Promise<void> {
  const { shell } = context;
  const node = await context.nodeOf(shell.host);
  await scoped(context.signal, (signal) => {
    const own = { ...context, signal };
    return Promise.all([awaitKubelet(own, node, version, since), restart && awaitBack(own, restart)]);
  });
  const script = `[ ! -d ${KUBELET_BEFORE} ] || mv ${KUBELET_BEFORE} ${KUBELET_BEFORE}.new; rm -rf ${KUBELET_BEFORE}.new`;
  outputOf(await shell.exec({ script, signal: context.signal }), shell, "end the kubelet's swap");
}

export const swapKubelet = defineAction<Input, { host: KubeletHost; layout: Layout; restart?: Restart }>({
  name: "swap_kubelet",
  input,
  fields: { was: "text" },
  needs: () => ["host", "cluster"],
  describe: ({ swap_kubelet: to }) => ({
    summary: `configure and restart the kubelet at ${to.version}`,
    disruptions: [{ kind: "restart", target: "kubelet" }],
  }),

  async inspect({ swap_kubelet: to, was }, context) {
    const { shell, signal } = context;
    const [host, layout] = await Promise.all([readKubeletHost(context, to), readLayout(shell, signal)]);
    const { reasons, file, config, running } = host;
    const isNew = [running, was ?? running].some((version) => version !== to.version);
    if (reasons.length === 0 && !isNew) return { state: "right" };
    // A kubelet of another version may hash static pods anew, and would then replace them all at once and unwatched.
    const names = isNew ? ownPods(layout) : [];
    const cluster = names.length > 0 && (await readClusterSettings(context, to)).live;
    const restart = cluster ? await planRestart(context, layout, names, cluster) : undefined;
    const [before, after] = [config, overlay(config, to.kubelet)].map(formatFields);
    const change = {
      summary: `restart the kubelet ${reasons.join(", ")}${restart ? ", and the control plane with it" : ""}`,
      diff: before === after ? undefined : await unifiedDiff(file, before, after),
      disruptions: [{ kind: "restart" as const, target: `${["kubelet", ...names].join(", ")} on ${shell.host.name}` }],
      undos: [rollback(shell.host.name, host)],
      memo: restart,
    };
    return { state: "change", change, data: { host, layout, restart } };
  },

  async apply({ swap_kubelet: to, quorum }, { host, layout, restart }, context) {
    const { shell, signal, key } = context;
    if (restart) {
      const prepare = async () => {
        await configure(context, to, host);
        outputOf(await shell.exec({ script: STOP, signal }), shell, "stop the kubelet");
      };
      // The Node's new version is proof enough of a new kubelet.
      return restartSafely(context, layout, restart, {
        quorum,
        prepare,
        prove: () => prove(context, to.version, 0, restart),
      });
    }
    await configure(context, to, host);
    const result = await shell.runOnce(key, { script: `${STOP}; systemctl start --no-block kubelet`, signal });
    return prove(context, to.version, Number(outputOf(result, shell, "restart the kubelet")));
  },

  async reattach({ swap_kubelet: to }, memo, context) {
    const { shell, signal, key } = context;
    await shell.attach(filesKey(context), signal);
    const result = await shell.attach(key, signal);
    if (typeof result !== "object" || result.exit !== 0) return undefined;
    await prove(context, to.version, memo ? 0 : Number(result.stdout), (memo ?? undefined) as Restart | undefined);
    return {};
  },
});
