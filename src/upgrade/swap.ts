import type { ApplyContext } from "../action.ts";
import { selectComponents } from "../control-plane/layout.ts";
import { outputOf } from "../control-plane/sections.ts";
import { restartComponents } from "../control-plane/stop-start.ts";
import type { Layout } from "../control-plane/types.ts";
import type { Assessment } from "./assessment.ts";
import { SET_ASIDE } from "./control-plane-host.ts";
import { MANIFESTS_DIR } from "./render.ts";
import { STAGED_FIRST, type Target, WORK_DIR } from "./target.ts";

const NEXT = `${WORK_DIR}/manifests-next`;

/** Shell: `place FROM TO` replaces a file at one stroke. */
export const PLACE = `place() { cp -p "$1" "\${2%/*}/.keelhaul-new"; sync "\${2%/*}/.keelhaul-new"; mv "\${2%/*}/.keelhaul-new" "$2"; }`;

// The kubelet is stopped first, so that it sees all the new manifests at once. What runs goes on running.
const PUT_IN = `${STAGED_FIRST}
${PLACE}
cat >${NEXT}/config
if [ ! -d ${SET_ASIDE} ]; then
  rm -rf ${SET_ASIDE}.new; mkdir -m 0700 ${SET_ASIDE}.new
  cp -p ${MANIFESTS_DIR}/*.yaml "$PKI/apiserver.crt" "$PKI/apiserver.key" ${SET_ASIDE}.new
  sync ${SET_ASIDE}.new/*; mv ${SET_ASIDE}.new ${SET_ASIDE}
fi
kubeadm certs renew all --config ${NEXT}/config >/dev/null
if [ -n "$REISSUE" ]; then
  rm -rf ${NEXT}/pki; mkdir -m 0700 ${NEXT}/pki; ln -s "$PKI/ca.crt" "$PKI/ca.key" ${NEXT}/pki
  sed 's,^certificatesDir: .*,certificatesDir: ${NEXT}/pki,' ${NEXT}/config >${NEXT}/pki/config
  kubeadm init phase certs apiserver --config ${NEXT}/pki/config >/dev/null
  for file in apiserver.key apiserver.crt; do place ${NEXT}/pki/$file "$PKI/$file"; done
fi
systemctl stop "$KUBELET"
for name in $NAMES; do place ${NEXT}/$name.yaml ${MANIFESTS_DIR}/$name.yaml; done`;

const PUT_BACK = `${PLACE}
systemctl stop "$KUBELET"
for file in apiserver.key apiserver.crt; do place ${SET_ASIDE}/$file "$PKI/$file"; done
for name in $NAMES; do place ${SET_ASIDE}/$name.yaml ${MANIFESTS_DIR}/$name.yaml; done`;

const CLOSE = `rm -rf ${NEXT}
[ -d ${SET_ASIDE} ] || exit 0
rm -rf ${WORK_DIR}/manifests-previous
mv ${SET_ASIDE} ${WORK_DIR}/manifests-previous
rm -f ${WORK_DIR}/manifests-previous/apiserver.key`;

/** The key of the detached command that changes the files. The step's own key is the restart's. */
export const filesKey = ({ key }: ApplyContext): string => `${key}-files`;

const environmentOf = (layout: Layout, names: string[]) => ({
  PKI: layout.pki_dir,
  KUBELET: layout.kubelet_unit,
  NAMES: names.join(" "),
});

/** Sets the old files aside, renews the certificates and writes the new manifests. Nothing that serves is stopped yet. */
export async function putIn(context: ApplyContext, to: Target, { host, next, config, reissue }: Assessment) {
  const { shell, signal } = context;
  outputOf(await shell.exec({ script: `mkdir -p -m 0700 ${NEXT}`, signal }), shell, `make ${NEXT}`);
  await Promise.all(
    [...next].map(([name, text]) => shell.write(`${NEXT}/${name}.yaml`, text, { mode: "0600", signal })),
  );
  const env = { ...environmentOf(host.layout, [...next.keys()]), VERSION: to.version, REISSUE: reissue ? "yes" : "" };
  const result = await shell.runOnce(filesKey(context), { script: PUT_IN, env, stdin: config, signal });
  outputOf(result, shell, "put the new manifests in place");
}

export async function putBack(context: ApplyContext, layout: Layout, names: string[]): Promise<void> {
  const { shell, signal } = context;
  const result = await shell.runOnce(filesKey(context), {
    script: PUT_BACK,
    env: environmentOf(layout, names),
    signal,
  });
  outputOf(result, shell, "put the old manifests back");
}

/** Ends the components and starts the kubelet, in one detached command. */
export const restartFromFiles = (context: ApplyContext, layout: Layout, names: string[]): Promise<void> =>
  restartComponents(context, layout, names.length > 0 ? selectComponents(layout, names, context.shell.host.name) : []);

/** The host is healthy, so there is nothing to go back to any more. */
export async function closeSwap({ shell, signal }: ApplyContext): Promise<void> {
  outputOf(await shell.exec({ script: CLOSE, signal }), shell, "end the swap");
}

export async function writePatches({ shell, signal }: ApplyContext, to: Target, patches: [string, string][]) {
  for (const [name, text] of patches) await shell.write(`${to.patches_dir}/${name}`, text, { signal });
}
