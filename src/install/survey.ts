import type { ReadContext } from "../action.ts";
import { parsePairs, succeeded } from "../host/shell.ts";
import type { Facts } from "../host/types.ts";
import { type Host, hostAddress, hostVar } from "../inventory/index.ts";

/**
 * How far a host has got.
 * - `staged`: it was to found the cluster, and its etcd has never started. `founding`: it may have.
 * - `joining`: a join began and did not end.
 * - `remnant`: it has a control plane's files or data, but no kubelet's credentials.
 */
export type Stage = "blank" | "staged" | "founding" | "joining" | "member" | "remnant";

/** What `install` needs to know of one host. */
export interface Survey {
  name: string;
  controlPlane: boolean;
  node: string;
  /** The address that the node has in the cluster. */
  address: string;
  facts: Facts;
  stage: Stage;
  /** The etcd members that it was to found the cluster with. */
  foundingWith: string;
  /** The digest of its CA certificate. */
  ca: string;
  hasCaKey: boolean;
  runsApiServer: boolean;
  /** Seconds that its clock is ahead of this machine's, and how far that reading may be off. */
  clock: { offset: number; error: number };
  isRoot: boolean;
  missingTools: string[];
  listening: number[];
  swapFitsInMemory: boolean;
  /** Its subnet, as address/prefix. */
  subnet: string;
  mtu: number;
  runtime: "none" | "ours" | "other";
  criSocket: string;
  criDisabled: boolean;
  pauseImage: string;
  hasCniPlugins: boolean;
  otherCniConfigs: string[];
  /** `install` set this host up. */
  ours: boolean;
}

const CONTAINERD_SOCKET = "unix:///var/run/containerd/containerd.sock";

// The clock comes first, and most of the rest is built into the shell, so that the reading is close.
const SCRIPT = `set +e
echo "now=$(date +%s.%N)"
echo "uid=$(id -u)"
exists() { [ ! -e "$2" ] || echo "$1=yes"; }
k=/etc/kubernetes
exists kubelet_conf $k/kubelet.conf
exists api_manifest $k/manifests/kube-apiserver.yaml
exists etcd_manifest $k/manifests/etcd.yaml
exists etcd_data "$ETCD_DIR/member"
exists ca_key $k/pki/ca.key
exists cni_plugins /opt/cni/bin/ptp
exists ours /etc/sysctl.d/90-keelhaul.conf
exists our_runtime /etc/containerd/installed-by-keelhaul
[ ! -r $k/pki/ca.crt ] || echo "ca=$(sha256sum <$k/pki/ca.crt)"
unfinished=/var/lib/kubelet/keelhaul-unfinished
[ ! -r $unfinished ] || { read -r job members <$unfinished; echo "unfinished=$job"; echo "members=$members"; }

has() { command -v "$1" >/dev/null; }
[ -d /run/systemd/system ] || missing=systemd
for tool in ip tar gzip mount losetup sysctl awk sed; do has $tool || missing="$missing $tool"; done
has nft || has iptables || missing="$missing nft-or-iptables"
echo "missing=$missing"
echo ports=$(awk '$4 == "0A" { sub(/.*:/, "", $2); print $2 }' /proc/net/tcp /proc/net/tcp6 2>/dev/null)
awk '{ kb[$1] = $2 } END { if (kb["SwapTotal:"] - kb["SwapFree:"] > kb["MemAvailable:"]) print "swap_too_full=yes" }' /proc/meminfo
ip -o address show scope global | while read -r _ device _ address _; do
  read -r mtu <"/sys/class/net/\${device%@*}/mtu"; echo "net:\${address%/*}=$address $mtu"
done

for socket in cri-dockerd.sock containerd/containerd.sock crio/crio.sock; do
  [ ! -S /var/run/$socket ] || { echo "socket=unix:///var/run/$socket"; break; }
done
[ ! -r /etc/containerd/config.toml ] ||
  sed -n 's/^ *disabled_plugins.*"cri".*/cri_disabled=yes/p; s/^sandbox_image = "\\(.*\\)"/pause=\\1/p' /etc/containerd/config.toml
for file in /etc/cni/net.d/*.conf /etc/cni/net.d/*.conflist; do
  case $file in */10-keelhaul.conflist) ;; *) [ ! -e "$file" ] || configs="$configs $file" ;; esac
done
echo "cni_configs=$configs"`;

const words = (text = "") => text.match(/\S+/g) ?? [];

function stageOf(said: Record<string, string>): Stage {
  const hasEtcd = said.etcd_manifest ?? said.etcd_data;
  if (said.unfinished === "found") return hasEtcd ? "founding" : "staged";
  if (said.unfinished === "join") return "joining";
  if (said.kubelet_conf) return "member";
  return (said.api_manifest ?? hasEtcd) ? "remnant" : "blank";
}

/** As the inventory says, or the one that we reach it at, or else that of its default route. */
function addressOf(host: Host, facts: Facts): string {
  const given = hostVar(host, "node_ip");
  if (typeof given === "string") return given;
  return facts.ips.find((ip) => ip === hostAddress(host)) ?? facts.ip;
}

export async function surveyHost(
  host: Host,
  { controlPlane, etcdDir }: { controlPlane: boolean; etcdDir: string },
  context: Pick<ReadContext, "shellOn" | "nodeOf" | "signal">,
): Promise<Survey> {
  const { signal } = context;
  const shell = context.shellOn(host);
  // This opens the connection, so that its time does not blur the clock's reading.
  const facts = await shell.facts(signal);
  const asked = Date.now() / 1000;
  const result = await shell.probe({ script: SCRIPT, env: { ETCD_DIR: etcdDir }, bare: true, signal });
  const error = (Date.now() / 1000 - asked) / 2;
  const said = parsePairs(succeeded(result, "survey the host").stdout);
  const address = addressOf(host, facts);
  const [subnet = "", mtu = "1500"] = words(said[`net:${address}`]);
  const runtime = said.our_runtime ? "ours" : said.socket ? "other" : "none";
  return {
    name: host.name,
    controlPlane,
    node: await context.nodeOf(host),
    address,
    facts,
    stage: stageOf(said),
    foundingWith: said.members ?? "",
    ca: said.ca ?? "",
    hasCaKey: "ca_key" in said,
    runsApiServer: "api_manifest" in said,
    clock: { offset: Number.parseFloat(said.now ?? "") - asked - error, error },
    isRoot: said.uid === "0",
    missingTools: words(said.missing),
    listening: words(said.ports).map((hex) => Number.parseInt(hex, 16)),
    swapFitsInMemory: !said.swap_too_full,
    subnet,
    mtu: Number(mtu),
    runtime,
    criSocket: (runtime === "other" && said.socket) || CONTAINERD_SOCKET,
    criDisabled: "cri_disabled" in said,
    pauseImage: said.pause ?? "",
    hasCniPlugins: "cni_plugins" in said,
    otherCniConfigs: words(said.cni_configs),
    ours: "ours" in said,
  };
}
