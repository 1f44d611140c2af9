import type { ApplyContext, Undo } from "../action.ts";
import { outputOf } from "../control-plane/sections.ts";
import { StepFailed } from "../errors.ts";
import { canHeal } from "../kube/errors.ts";
import { pending, poll } from "../poll.ts";
import { conditionIs, oneLine, specOf } from "../readiness/fields.ts";
import { NODE_LEASES, NODES } from "../readiness/kinds.ts";
import type { LeaseSpec } from "../readiness/leases.ts";
import { KUBEADM_FILE, KUBELET_BEFORE, type KubeletHost, kubeletVersionOf, nextConfig } from "./kubelet-host.ts";
import { formatFields, overlay, parseFields, readStored } from "./settings.ts";
import { filesKey, PLACE, writePatches } from "./swap.ts";
import { STAGED_FIRST, type Target, WORK_DIR } from "./target.ts";

const FLAGS_FILE = "/var/lib/kubelet/kubeadm-flags.env";

// The old program has been replaced by now, but its process still has it.
const SET_ASIDE = `[ ! -d ${KUBELET_BEFORE} ] || exit 0
rm -rf ${KUBELET_BEFORE}.new; mkdir -p ${KUBELET_BEFORE}.new; cd ${KUBELET_BEFORE}.new
cp -p "$FILE" config
[ ! -f ${FLAGS_FILE} ] || cp -p ${FLAGS_FILE} flags
running=/proc/$(systemctl show -p MainPID --value kubelet)/exe
[ ! -e "$running" ] || [ "$running" -ef "$PROGRAM" ] || cp -p "$running" program
sync ./*; mv ${KUBELET_BEFORE}.new ${KUBELET_BEFORE}`;

const PUT_BACK = `${PLACE}
cd ${KUBELET_BEFORE}
place config "$FILE"
[ ! -f flags ] || place flags ${FLAGS_FILE}
[ ! -f program ] || { place program "$PROGRAM"; rm -f ${WORK_DIR}/*/installed; }
systemctl restart --no-block kubelet
cd /; rm -rf ${KUBELET_BEFORE}`;

const KUBEADM_PHASES = `${STAGED_FIRST}
set --; [ ! -d "$PATCHES" ] || set -- --patches "$PATCHES"
kubeadm upgrade node --skip-phases=preflight,control-plane,addon "$@" >&2
cat "$FILE"`;

const CRASH = `case $(systemctl show -p SubState --value kubelet) in
  auto-restart|failed) journalctl -q -o cat -n 12 _SYSTEMD_UNIT=kubelet.service; echo;;
esac`;

interface KubeletFiles {
  file: string;
  program: string;
}

const filesOf = ({ file, programs }: KubeletHost): KubeletFiles => ({
  file,
  program: programs.find(({ name }) => name === "kubelet")?.path ?? "",
});

const environmentOf = ({ file, program }: KubeletFiles) => ({ FILE: file, PROGRAM: program });

export const rollback = (name: string, host: KubeletHost): Undo => ({
  title: `roll back the kubelet on ${name}`,
  step: { restore_kubelet: filesOf(host) },
  when: "failure",
});

export async function putKubeletBack({ shell, key, signal }: ApplyContext, files: KubeletFiles): Promise<void> {
  const result = await shell.runOnce(key, { script: PUT_BACK, env: environmentOf(files), signal });
  outputOf(result, shell, "put the old kubelet back");
}

/** Sets the old files aside and writes the new ones. The kubelet runs on. */
export async function configure(context: ApplyContext, to: Target, host: KubeletHost): Promise<void> {
  const { shell, signal } = context;
  const { file, config, patches } = host;
  const env = { ...environmentOf(filesOf(host)), VERSION: to.version, PATCHES: to.patches_dir };
  outputOf(await shell.exec({ script: SET_ASIDE, env, signal }), shell, "set the kubelet's files aside");
  await writePatches(context, to, patches);
  let next = overlay(config, to.kubelet);
  // kubespray's kubelet reads none of the files that kubeadm keeps.
  if (file === KUBEADM_FILE) {
    const [result, stored] = await Promise.all([
      shell.runOnce(filesKey(context), { script: KUBEADM_PHASES, env, signal }),
      readStored(context, "kubelet", to),
    ]);
    const written = parseFields(outputOf(result, shell, "run kubeadm upgrade node"), file);
    next = nextConfig(config, stored?.live ?? {}, written, to.kubelet);
  }
  await shell.write(file, formatFields(next), { signal });
}

/** `since` is when the old kubelet had ended. Leases carry the host's own time, so a later one is the new kubelet's. */
export async function awaitKubelet(context: ApplyContext, name: string, version: string, since: number): Promise<void> {
  const { shell, kube, signal } = context;
  const look = async () => {
    const [[node], [lease]] = await Promise.all([
      kube.list({ ...NODES, name }, signal),
      kube.list({ ...NODE_LEASES, name }, signal),
    ]);
    const renewed = Date.parse((lease && specOf<LeaseSpec>(lease).renewTime) ?? "");
    if (!node || !(renewed >= since)) return pending("it has not signed in yet");
    if (kubeletVersionOf(node) !== version) return pending(`its Node still says ${kubeletVersionOf(node)}`);
    return conditionIs(node, "Ready", "True") ?? pending("its Node is not Ready");
  };
  const check = async () => {
    const { stdout: output } = await shell.probe({ script: CRASH, signal });
    if (output) {
      const cause = oneLine(output.trim().split("\n").at(-1) ?? "");
      throw new StepFailed(`the kubelet cannot start on ${shell.host.name}: ${cause}`, { reason: "gate", output });
    }
    return look().catch((error: unknown) => {
      if (canHeal(error)) return pending("the API does not answer yet");
      throw error;
    });
  };
  await poll(check, { what: `the kubelet on ${shell.host.name}`, signal, progress: (text) => context.progress(text) });
}
