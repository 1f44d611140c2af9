import { createHash } from "node:crypto";
import { z } from "zod";
import { type ApplyContext, defineAction, type ReadContext, type Result } from "../../action.ts";
import { guardingEtcd, quorumBlockers } from "../../control-plane/etcd/guard.ts";
import { checkComponents, type Instances, instancesOf } from "../../control-plane/health.ts";
import { selectComponents } from "../../control-plane/layout.ts";
import { quorumPolicy } from "../../control-plane/types.ts";
import { messageOf, Refused, StepFailed } from "../../errors.ts";
import { controlPlaneShells, servedVersion } from "../../upgrade/api-servers.ts";
import { type Assessment, assess, diffOf, restartsOf } from "../../upgrade/assessment.ts";
import { awaitServedThrough, isBalancedOver } from "../../upgrade/endpoint.ts";
import { leaderHere, releaseLead } from "../../upgrade/leadership.ts";
import { awaitStarted } from "../../upgrade/startup.ts";
import { closeSwap, filesKey, putIn, restartFromFiles, writePatches } from "../../upgrade/swap.ts";
import { type Target, target } from "../../upgrade/target.ts";

const input = z.strictObject({ swap_manifests: target, quorum: quorumPolicy });

/** What the proof needs to know of the time before the swap. */
interface Memo {
  names: string[];
  before: Instances;
  /** The endpoint, if it can show that it serves from this host. */
  endpoint?: string;
}

async function requireOthersServing(context: ReadContext): Promise<void> {
  const others = controlPlaneShells(context).filter(({ host }) => host.name !== context.shell.host.name);
  const faults = await Promise.all(
    others.map(async (shell) => {
      const look = checkComponents({ shell, signal: context.signal, progress: () => {} }, "kube-apiserver");
      const fault = await look.then((found) => found.faults[0], messageOf);
      return fault && `on ${shell.host.name}, ${fault}`;
    }),
  );
  if (others.length > 0 && faults.every(Boolean)) throw new Refused(`no other API server serves: ${faults.join("; ")}`);
}

async function prove(context: ApplyContext, to: Target, { names, before, endpoint }: Memo): Promise<Result> {
  const { shell, signal } = context;
  const layout = await awaitStarted(context, names, before);
  const version = await servedVersion(shell, layout, signal);
  if (version !== to.version) {
    const image = layout.components["kube-apiserver"]?.image;
    throw new StepFailed(`the API server on ${shell.host.name} is ${version}, although its image is ${image}`);
  }
  if (endpoint) await awaitServedThrough(context, layout, endpoint);
  const patches = Object.entries(to.patches).filter(([name]) => !name.startsWith("kubeletconfiguration"));
  await writePatches(context, to, patches);
  await closeSwap(context);
  return { outputs: { restarted: names } };
}

export const swapManifests = defineAction<z.infer<typeof input>, { found: Assessment; memo: Memo }>({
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
    const { controlPlaneEndpoint: address } = settings.live;
    const asks = !context.planning && names.includes("kube-apiserver") && typeof address === "string";
    const balanced = asks && (await isBalancedOver(context, host.layout, address, controlPlaneShells(context).length));
    const before = instancesOf(selectComponents(host.layout, names, here));
    const memo = { names, before, endpoint: balanced ? address : undefined };
    const change = {
      summary: `renew the certificates${reissue ? ", with new names," : ""} and restart ${names.join(", ")} at ${to.version}`,
      detail: exact ? undefined : `The installed kubeadm made this diff; ${to.version} may add changes of its own.`,
      diff: await diffOf(found),
      basis: createHash("sha256")
        .update([...host.manifests.values()].join())
        .digest("hex"),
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
    return guardingEtcd(context, layout, quorum, async () => {
      if (layout.components["kube-apiserver"]?.running) await requireOthersServing(context);
      const leader = memo.names.includes("kube-controller-manager") ? await leaderHere(context) : undefined;
      await putIn(context, to, found);
      await restartFromFiles(context, layout, memo.names);
      const [result] = await Promise.all([prove(context, to, memo), leader && releaseLead(context, leader)]);
      return result;
    });
  },

  reattach({ swap_manifests: to }, memo, context) {
    const { shell, signal, key } = context;
    return context.exclusive("etcd", async () => {
      await shell.attach(filesKey(context), signal);
      const restart = await shell.attach(key, signal);
      return typeof restart === "object" && restart.exit === 0 ? prove(context, to, memo as Memo) : undefined;
    });
  },
});
