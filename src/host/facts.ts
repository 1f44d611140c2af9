import { X509Certificate } from "node:crypto";
import type { Connection } from "./connection.ts";
import { parsePairs, succeeded } from "./shell.ts";
import type { Facts } from "./types.ts";

const ARCHITECTURES: Record<string, string> = { x86_64: "amd64", aarch64: "arm64", armv7l: "arm" };

// `ip route get` only looks the route up. The kubelet's key is in the same file as its certificate, and stays there.
const SCRIPT = `set +e
echo "uname=$(uname -nrm)"
for file in /etc/os-release /usr/lib/os-release; do [ ! -r $file ] || { . $file; break; }; done
echo "os=$ID"; echo "os_version=$VERSION_ID"
read -r id </etc/machine-id; echo "machine_id=$id"
read -r _ kilobytes _ </proc/meminfo; echo "memory=$kilobytes"
echo "cpus=$(nproc)"
echo route=$(ip -o route get 192.0.2.1 || ip -o route get 2001:db8::1)
echo addresses=$(set -f; ip -o address show scope global || hostname -I)
for file in /var/lib/kubelet/kubeadm-flags.env /etc/kubernetes/kubelet.env /etc/default/kubelet /etc/sysconfig/kubelet; do
  [ -r $file ] || continue
  while read -r line || [ "$line" ]; do
    case $line in \\#*) ;; *--hostname-override*) echo "override=\${line#*--hostname-override}" ;; esac
  done <$file
done
for file in /var/lib/kubelet/pki /etc/origin/node/certificates; do
  file=$file/kubelet-client-current.pem
  [ ! -r $file ] || sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p' $file
done
exit 0`;

function certifiedNode(output: string): string | undefined {
  try {
    const [pem = ""] = /-----BEGIN CERTIFICATE[^]*?END CERTIFICATE-----/.exec(output) ?? [];
    return /^CN=system:node:(.+)$/m.exec(new X509Certificate(pem).subject)?.[1];
  } catch {
    return undefined;
  }
}

function addressesOf(text: string): string[] {
  if (!text.includes("inet")) return text.match(/\S+/g) ?? [];
  return [...text.matchAll(/\binet6? ([\da-f.:]+)/g)].map(([, address = ""]) => address);
}

export async function readFacts(connection: Connection, signal: AbortSignal): Promise<Facts> {
  const { host } = connection;
  const { stdout } = succeeded(await connection.run({ script: SCRIPT, signal }), `read the facts of ${host.name}`);
  const { uname = "", route = "", addresses = "", override = "", ...rest } = parsePairs(stdout);
  const [hostname = "", kernel = "", machine = ""] = uname.split(" ");
  const ips = addressesOf(addresses);
  return {
    hostname,
    node: certifiedNode(stdout) ?? (/^[= ]["']?([\w.-]+)/.exec(override)?.[1] ?? hostname).toLowerCase(),
    arch: ARCHITECTURES[machine] ?? machine,
    os: rest.os ?? "",
    os_version: rest.os_version ?? "",
    kernel,
    machine_id: rest.machine_id ?? "",
    ip: /\bsrc (\S+)/.exec(route)?.[1] ?? ips.find((ip) => ip === host.address) ?? ips[0] ?? "",
    ips,
    cpus: Number(rest.cpus),
    memory_mb: Math.floor(Number(rest.memory) / 1024),
  };
}
