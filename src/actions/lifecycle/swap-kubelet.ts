import { z } from "zod";
import { type ApplyContext, defineAction } from "../../action.ts";
import { outputOf } from "../../control-plane/sections.ts";
import { unifiedDiff } from "../../diff.ts";
import { NODE } from "../../drain/cordon.ts";
import { StepFailed } from "../../errors.ts";
import { Api } from "../../kube/api.ts";
import { pending, poll } from "../../poll.ts";
import { conditionIs, oneLine, specOf } from "../../readiness/fields.ts";
import { NODE_LEASES } from "../../readiness/kinds.ts";
import type { LeaseSpec } from "../../readiness/leases.ts";
import {
  KUBEADM_FILE,
  KUBELET_BEFORE,
  type KubeletHost,
  kubeletVersionOf,
  nextConfig,
  readKubeletHost,
} from "../../upgrade/kubelet-host.ts";
import { formatFields, overlay, parseFields, readStored } from "../../upgrade/settings.ts";
import { filesKey, writePatches } from "../../upgrade/swap.ts";
import { STAGED_FIRST, type Target, target, WORK_DIR } from "../../upgrade/target.ts";

const input = z.strictObject({ swap_kubelet: target });

const SET_ASIDE = `mkdir -p ${WORK_DIR}
[ -f ${KUBELET_BEFORE} ] || { cp -p "$FILE" ${KUBELET_BEFORE}.new; sync ${KUBELET_BEFORE}.new; mv ${KUBELET_BEFORE}.new ${KUBELET_BEFORE}; }`;

const KUBEADM_PHASES = `${STAGED_FIRST}
set --; [ ! -d "$PATCHES" ] || set -- --patches "$PATCHES"
kubeadm upgrade node --skip-phases=preflight,control-plane,addon "$@" >&2
cat "$FILE"`;

// Leases carry the host's own time, so one that is later than this was renewed by the new process.
const RESTART = `systemctl daemon-reload
systemctl stop kubelet
date +%s%3N
systemctl start --no-block kubelet`;

const CRASH = `case $(systemctl show -p SubState --value kubelet) in
  auto-restart|failed) journalctl -q -o cat -n 12 _SYSTEMD_UNIT=kubelet.service; echo;;
esac`;

const PUT_BACK = `cp -p ${KUBELET_BEFORE} "$FILE"
systemctl restart --no-block kubelet
rm ${KUBELET_BEFORE}`;

async function configure(context: ApplyContext, to: Target, { file, config, patches }: KubeletHost): Promise<void> {
  const { shell, signal } = context;
  const env = { FILE: file, VERSION: to.version, PATCHES: to.patches_dir };
  outputOf(await shell.exec({ script: SET_ASIDE, env, signal }), shell, "set the kubelet's configuration aside");
  await writePatches(context, to, patches);
  let next = overlay(config, to.kubelet);
  // kubespray's kubelet reads none of the files that kubeadm keeps.
  if (file === KUBEADM_FILE) {
    const [result, stored] = await Promise.all([
      shell.runOnce(filesKey(context), { script: KUBEADM_PHASES, env, signal }),
      readStored(context, "kubelet", to),
    ]);
    const stderr = result.stderr.replace(/^To see the stack trace.*/m, "");
    const written = parseFields(outputOf({ ...result, stderr }, shell, "run kubeadm upgrade node"), file);
    next = nextConfig(config, stored?.live ?? {}, written, to.kubelet);
  }
  await shell.write(file, formatFields(next), { signal });
}

async function awaitKubelet(context: ApplyContext, name: string, version: string, since: number): Promise<void> {
  const { shell, signal } = context;
  const api = new Api(context);
  const check = async () => {
    const [node, lease, { stdout: output }] = await Promise.all([
      api.get({ ...NODE, name }),
      api.get({ ...NODE_LEASES, name }),
      shell.probe({ script: CRASH, signal }),
    ]);
    if (output) {
      const cause = oneLine(output.trim().split("\n").at(-1) ?? "");
      throw new StepFailed(`the kubelet cannot start on ${shell.host.name}: ${cause}`, { reason: "gate", output });
    }
    const renewed = Date.parse((lease && specOf<LeaseSpec>(lease).renewTime) ?? "");
    if (!node || !(renewed >= since)) return pending("it has not signed in yet");
    if (kubeletVersionOf(node) !== version) return pending(`its Node still says ${kubeletVersionOf(node)}`);
    return conditionIs(node, "Ready", "True") ?? pending("its Node is not Ready");
  };
  await poll(check, { what: `the kubelet on ${shell.host.name}`, signal, progress: (text) => context.progress(text) });
}

export const swapKubelet = defineAction<z.infer<typeof input>, KubeletHost>({
  name: "swap_kubelet",
  input,
  needs: () => ["host", "cluster"],
  describe: ({ swap_kubelet: to }) => ({
    summary: `configure and restart the kubelet at ${to.version}`,
    disruptions: [{ kind: "restart", target: "kubelet" }],
  }),

  async inspect({ swap_kubelet: to }, context) {
    const host = await readKubeletHost(context, to);
    const { reasons, file, config, running } = host;
    if (reasons.length === 0) return { state: "right" };
    const [before, after] = [config, overlay(config, to.kubelet)].map(formatFields);
    const step = { run: PUT_BACK, unless: `test ! -f ${KUBELET_BEFORE}`, env: { FILE: file } };
    const undo = {
      title: `roll back the kubelet's settings on ${context.shell.host.name}`,
      step,
      when: "failure" as const,
    };
    const change = {
      summary: `restart the kubelet ${reasons.join(", ")}`,
      diff: before === after ? undefined : await unifiedDiff(file, before, after),
      // A newer kubelet may not start on an older one's files.
      undos: running === to.version ? [undo] : [],
    };
    return { state: "change", change, data: host };
  },

  async apply({ swap_kubelet: to }, host, context) {
    const { shell, signal, key } = context;
    await configure(context, to, host);
    const since = outputOf(await shell.runOnce(key, { script: RESTART, signal }), shell, "restart the kubelet");
    await awaitKubelet(context, host.node.metadata.name, to.version, Number(since));
    outputOf(await shell.exec({ script: `rm -f ${KUBELET_BEFORE}`, signal }), shell, "end the kubelet's swap");
  },

  async reattach(_input, _memo, context) {
    for (const key of [filesKey(context), context.key]) await context.shell.attach(key, context.signal);
    return undefined;
  },
});
