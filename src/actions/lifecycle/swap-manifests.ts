import { z } from "zod";
import { type ApplyContext, defineAction, type Result } from "../../action.ts";
import { quorumBlockers } from "../../control-plane/etcd/guard.ts";
import { quorumPolicy } from "../../control-plane/types.ts";
import { StepFailed } from "../../errors.ts";
import { sha256Of } from "../../net/checksums.ts";
import { servedVersion } from "../../upgrade/api-servers.ts";
import { type Assessment, assess, diffOf, restartsOf } from "../../upgrade/assessment.ts";
import { awaitBack, planRestart, type Restart, restartSafely } from "../../upgrade/safe-restart.ts";
import { closeSwap, filesKey, putIn, writePatches } from "../../upgrade/swap.ts";
import { type Target, target } from "../../upgrade/target.ts";

const input = z.strictObject({ swap_manifests: target, quorum: quorumPolicy });

async function prove(context: ApplyContext, to: Target, restart: Restart): Promise<Result> {
  const { shell, signal } = context;
  const layout = await awaitBack(context, restart);
  const version = await servedVersion(shell, layout, signal);
  if (version !== to.version) {
    const image = layout.components["kube-apiserver"]?.image;
    throw new StepFailed(`the API server on ${shell.host.name} is ${version}, although its image is ${image}`);
  }
  const patches = Object.entries(to.patches).filter(([name]) => !name.startsWith("kubeletconfiguration"));
  await writePatches(context, to, patches);
  await closeSwap(context);
  return { outputs: { restarted: restart.names } };
}

export const swapManifests = defineAction<z.infer<typeof input>, { found: Assessment; memo: Restart }>({
  name: "swap_manifests",
  input,
  needs: () => ["host", "cluster"],
  describe: ({ swap_manifests: to }) => ({
    summary: `swap the control plane's manifests for those of ${to.version}`,
    disruptions: [{ kind: "restart", target: "the control plane" }],
  }),

  async inspect({ swap_manifests: to, quorum }, context) {
    const { name: here } = context.shell.host;
    const found = await assess(context, to);
    const { host, exact, reissue, settings } = found;
    const names = restartsOf(found);
    if (!exact && !context.planning) throw new StepFailed(`kubeadm ${to.version} is not staged on ${here}`);
    if (names.length === 0) return { state: "right", result: { outputs: { restarted: [] } } };
    const memo = await planRestart(context, host.layout, names, settings.live);
    const change = {
      summary: `renew the certificates${reissue ? ", with new names," : ""} and restart ${names.join(", ")} at ${to.version}`,
      detail: exact ? undefined : `The installed kubeadm made this diff; ${to.version} may add changes of its own.`,
      diff: await diffOf(found),
      basis: sha256Of([...host.manifests.values()].join()),
      disruptions: [{ kind: "restart" as const, target: `${names.join(", ")} on ${here}` }],
      blockers: await quorumBlockers(context, host.layout, quorum),
      undos: [
        { title: `roll back the control plane on ${here}`, step: { restore_manifests: {} }, when: "failure" as const },
      ],
      memo,
    };
    return { state: "change", change, data: { found, memo } };
  },

  apply({ swap_manifests: to, quorum }, { found, memo }, context) {
    const { layout } = found.host;
    const prepare = () => putIn(context, to, found);
    return restartSafely(context, layout, memo, { quorum, prepare, prove: () => prove(context, to, memo) });
  },

  reattach({ swap_manifests: to }, memo, context) {
    const { shell, signal, key } = context;
    return context.exclusive("etcd", async () => {
      await shell.attach(filesKey(context), signal);
      const restart = await shell.attach(key, signal);
      return typeof restart === "object" && restart.exit === 0 ? prove(context, to, memo as Restart) : undefined;
    });
  },
});
