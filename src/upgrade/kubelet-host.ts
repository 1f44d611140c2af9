import { isDeepStrictEqual } from "node:util";
import type { ReadContext } from "../action.ts";
import { outputOf, parseSections, SECTION } from "../control-plane/sections.ts";
import { Refused } from "../errors.ts";
import { Api } from "../kube/api.ts";
import type { KubeObject } from "../kube/object.ts";
import { NODES } from "../readiness/kinds.ts";
import { type Fields, fieldAt, overlay, parseFields } from "./settings.ts";
import { FULL_PATH, plainVersion, type Target, WORK_DIR } from "./target.ts";

export const KUBEADM_FILE = "/var/lib/kubelet/config.yaml";
/** The kubelet's files from before a swap. They are there until the new kubelet has proved itself. */
export const KUBELET_BEFORE = `${WORK_DIR}/kubelet-before`;

const PROBE = `${SECTION}
${FULL_PATH}
unit=$(systemctl show -p ExecStart --value kubelet | sed -n 's,.*path=\\([^ ]*/kubelet\\) .*,\\1,p')
for name in kubeadm kubelet kubectl; do
  path=$(command -v $name || true)
  [ $name != kubelet ] || path=\${unit:-$path}
  [ -n "$path" ] || continue
  path=$(readlink -f "$path")
  section program $name
  echo "$path"
  case $name in kubeadm) words="version -o short";; kubelet) words=--version;; *) words="version --client";; esac
  echo "$("$path" $words 2>/dev/null | head -n 1)"
  if owner=$(dpkg-query -S "$path" 2>/dev/null); then echo deb; echo "\${owner%%:*}"
  elif owner=$(rpm -qf --qf '%{NAME}' "$path" 2>/dev/null); then echo rpm; echo "$owner"; fi
done
file=$(tr '\\0' ' ' 2>/dev/null <"/proc/$(systemctl show -p MainPID --value kubelet)/cmdline" | sed -n 's/.* --config[= ]\\([^ ]*\\).*/\\1/p')
[ -n "$file" ] || { file=${KUBEADM_FILE}; [ ! -f /etc/kubernetes/kubelet.env ] || file=/etc/kubernetes/kubelet-config.yaml; }
[ ! -f "$file" ] || { section config "$file"; cat "$file"; }
[ ! -d ${KUBELET_BEFORE} ] || { section before; cat ${KUBELET_BEFORE}/config; }
for file in "$PATCHES"/kubeletconfiguration*; do [ ! -f "$file" ] || { section patch "\${file##*/}"; cat "$file"; }; done`;

export interface Program {
  name: string;
  path: string;
  /** Empty if it does not run. */
  version: string;
  /** deb or rpm, and the package's name; both empty for a plain file. */
  packager: string;
  package: string;
}

export interface KubeletHost {
  node: KubeObject;
  /** As its Node says. */
  running: string;
  programs: Program[];
  file: string;
  /** From before any swap that has not ended. */
  config: Fields;
  /** The given kubelet patches that the host does not have yet. */
  patches: [string, string][];
  /** Why the kubelet must be restarted; empty if it need not be. */
  reasons: string[];
}

export const kubeletVersionOf = (node: KubeObject): string =>
  plainVersion(String(fieldAt(node, "status.nodeInfo.kubeletVersion")));

function programOf({ name, text }: { name: string; text: string }): Program {
  const [path = "", printed = "", packager = "", owner = ""] = text.split("\n");
  return { name, path, version: /\d+\.\d+\.\d+/.exec(printed)?.[0] ?? "", packager, package: owner };
}

export async function readKubeletHost(context: ReadContext, to: Target): Promise<KubeletHost> {
  const { shell, signal } = context;
  const name = await context.nodeOf(shell.host);
  const [result, node] = await Promise.all([
    shell.probe({ script: PROBE, env: { PATCHES: to.patches_dir }, signal }),
    new Api(context).get({ ...NODES, name }, { managedFields: true }),
  ]);
  if (!node) throw new Refused(`${shell.host.name} is not in the cluster: there is no Node ${name}`);
  const sections = parseSections(outputOf(result, shell, "read the kubelet's files"));
  const all = (kind: string) => sections.filter((section) => section.kind === kind);
  const [[current], [before]] = [all("config"), all("before")];
  const programs = all("program").map(programOf);
  if (!current || !programs.some((program) => program.name === "kubelet")) {
    throw new Refused(`${shell.host.name} has no systemd unit kubelet with a configuration file`);
  }
  const config = parseFields((before ?? current).text, current.name);
  const onHost = new Map(all("patch").map((patch) => [patch.name, patch.text.trim()]));
  const patches = Object.entries(to.patches).filter(
    ([file, text]) => file.startsWith("kubeletconfiguration") && onHost.get(file) !== text.trim(),
  );
  const running = kubeletVersionOf(node);
  const reasons = [
    running !== to.version && `from ${running} to ${to.version}`,
    (patches.length > 0 || !isDeepStrictEqual(config, overlay(config, to.kubelet))) && "with new settings",
    before && "to finish an earlier change",
  ].filter((reason) => typeof reason === "string");
  return { node, running, programs, file: current.name, config, patches, reasons };
}

/** The node keeps what it had, except where kubeadm has departed from the stored configuration, as for a patch. */
export function nextConfig(had: Fields, stored: Fields, written: Fields, settings: Fields): Fields {
  const departures = Object.entries(written).filter(([key, value]) => !isDeepStrictEqual(value, stored[key]));
  return overlay({ ...written, ...had, ...Object.fromEntries(departures) }, settings);
}
