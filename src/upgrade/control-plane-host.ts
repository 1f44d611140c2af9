import { X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import type { ReadContext } from "../action.ts";
import { readLayout } from "../control-plane/layout.ts";
import { outputOf, parseSections, SECTION } from "../control-plane/sections.ts";
import { COMPONENTS } from "../control-plane/types.ts";
import { Refused } from "../errors.ts";
import { MANIFESTS_DIR, type Manifests, type NodeIdentity } from "./render.ts";
import { FULL_PATH, plainVersion, WORK_DIR } from "./target.ts";

/** There from before a swap's first change until the host is proved healthy, with the new manifests or the old. */
export const SET_ASIDE = `${WORK_DIR}/manifests-before`;

const PROBE = `${SECTION}
${FULL_PATH}
cd ${MANIFESTS_DIR}
for name in ${COMPONENTS.join(" ")}; do
  [ ! -f $name.yaml ] || { section manifest $name; cat $name.yaml; }
  [ ! -f ${SET_ASIDE}/$name.yaml ] || { section before $name; cat ${SET_ASIDE}/$name.yaml; }
  grep -lsx "  name: $name" * | grep -vx $name.yaml | while read -r file; do section copy "$file"; done
done
for kubeadm in ${WORK_DIR}/*/kubeadm $(command -v kubeadm); do
  [ ! -x "$kubeadm" ] || { section kubeadm "$kubeadm"; "$kubeadm" version -o short || true; }
done
section socket; grep -ohs 'unix://[^" ]*' /var/lib/kubelet/instance-config.yaml /var/lib/kubelet/kubeadm-flags.env || true
section certificate; cat "$PKI/apiserver.crt"
[ ! -f "$PKI/ca.key" ] || section ca-key`;

export interface ControlPlaneHost extends NodeIdentity {
  manifests: Manifests;
  /** Those from before a swap that has not ended; empty if there is none. */
  before: Manifests;
  /** The paths of the kubeadms that are here, by version. */
  kubeadms: Map<string, string>;
  certificate: X509Certificate;
  canSign: boolean;
}

export async function readControlPlaneHost(context: ReadContext): Promise<ControlPlaneHost> {
  const { shell, signal } = context;
  const { name: host } = shell.host;
  const [layout, node] = await Promise.all([readLayout(shell, signal), context.nodeOf(shell.host)]);
  if (layout.manifests_dir.replace(/\/$/, "") !== MANIFESTS_DIR || !layout.components["kube-apiserver"]) {
    throw new Refused(`${host} has no kubeadm control plane in ${MANIFESTS_DIR}`);
  }
  const result = await shell.probe({ script: PROBE, env: { PKI: layout.pki_dir }, signal });
  const sections = parseSections(outputOf(result, shell, "read the control plane's files"));
  const all = (kind: string) => sections.filter((section) => section.kind === kind);
  const manifestsOf = (kind: string) => new Map(all(kind).map(({ name, text }) => [name, text.replace(/\n+$/, "\n")]));
  const copies = all("copy").map(({ name }) => name);
  if (copies.length > 0) {
    throw new Refused(`${host} has ${copies.join(", ")} in ${MANIFESTS_DIR}, which the kubelet may run: move that out`);
  }
  const working = all("kubeadm").filter(({ text }) => text.trim());
  return {
    node,
    layout,
    criSocket: all("socket")[0]?.text.split("\n")[0] || undefined,
    manifests: manifestsOf("manifest"),
    before: manifestsOf("before"),
    kubeadms: new Map(working.map(({ name, text }) => [plainVersion(text), name])),
    certificate: new X509Certificate(all("certificate")[0]?.text ?? ""),
    canSign: all("ca-key").length > 0,
  };
}

export const certificateNames = ({ subjectAltName = "" }: X509Certificate): string[] =>
  [...subjectAltName.matchAll(/(?:DNS|IP Address):([^,]+)/g)].map(([, name = ""]) => name);

export function covers(certificate: X509Certificate, name: string): boolean {
  if (isIP(name)) return certificate.checkIP(name) !== undefined;
  return certificateNames(certificate).some((each) => each.toLowerCase() === name.toLowerCase());
}
