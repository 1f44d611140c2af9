/**
 * Reads a host's state, as root, and changes nothing. It prints sections: `@@ TOPIC NAME`, then
 * lines that start with `|`. Of a file that also holds a key, only the certificate is printed.
 */
export const HOST_PROBE = String.raw`set +e
export LC_ALL=C
section() {
  printf '@@ %s\n' "$1"
  shift
  "$@" 2>/dev/null </dev/null | awk '{ print "|" substr($0, 1, 8000) }'
}
running() { cat /proc/[0-9]*/comm | grep -x -e etcd -e kube-apiserver; }
newest_log() { tail -n 20 "$(ls -t /var/log/pods/kube-system_"$1"-*/"$1"/*.log | head -n 1)" | cut -d ' ' -f 4-; }

section clock date +%s
section hostname uname -n
section files ls -d /etc/kubernetes/*.conf /etc/kubernetes/manifests/* /etc/origin/master /etc/rancher /var/lib/etcd/member
section running running

for unit in kubelet containerd crio docker etcd; do
  section "unit $unit" systemctl show -p LoadState -p ActiveState -p SubState -p UnitFileState "$unit.service"
  systemctl is-active --quiet "$unit.service" 2>/dev/null ||
    section "journal $unit" journalctl -q --no-pager -o cat -n 20 -u "$unit.service"
done

for dir in / /var/lib/etcd /var/lib/kubelet /var/lib/containerd /var/log; do
  section "space $dir" df -Pk "$dir"
  section "inodes $dir" df -Pi "$dir"
done

for file in /etc/kubernetes/pki/*.crt /etc/kubernetes/pki/etcd/*.crt /etc/kubernetes/ssl/*.crt \
  /etc/ssl/etcd/ssl/ca.pem /etc/ssl/etcd/ssl/*-"$(uname -n)".pem /var/lib/kubelet/pki/kubelet-client-current.pem; do
  [ -f "$file" ] && section "certificate $file" sed -n '/^-----BEGIN CERTIFICATE-----/,/^-----END CERTIFICATE-----/p' "$file"
done
for name in admin controller-manager scheduler kubelet; do
  file=/etc/kubernetes/$name.conf
  [ -f "$file" ] && section "embedded $file" sed -n 's/^ *client-certificate-data: *//p' "$file"
done

for name in etcd kube-apiserver; do
  [ -f "/etc/kubernetes/manifests/$name.yaml" ] && section "log $name" newest_log "$name"
done
url=$(sed -n 's/.*--listen-metrics-urls=\(http:[^,"]*\).*/\1/p' /etc/kubernetes/manifests/etcd.yaml 2>/dev/null)
[ -n "$url" ] && section "health etcd" curl -s -g -m 5 --noproxy '*' "$url/health"
exit 0
`;

/** What the probe printed on one host. */
export class HostState {
  readonly name: string;
  readonly #sections = new Map<string, string[]>();

  constructor(name: string, output: string) {
    this.name = name;
    let lines: string[] = [];
    for (const line of output.split(/\r?\n/)) {
      if (line.startsWith("|")) lines.push(line.slice(1));
      else if (line.startsWith("@@ ")) {
        lines = [];
        this.#sections.set(line.slice(3), lines);
      }
    }
  }

  lines(section: string): string[] {
    return this.#sections.get(section) ?? [];
  }

  /** The sections of a topic, by name. */
  each(topic: string): [string, string[]][] {
    return [...this.#sections].flatMap(([title, lines]) =>
      title.startsWith(`${topic} `) ? [[title.slice(topic.length + 1), lines]] : [],
    );
  }

  /** Undefined if the host has no such unit. */
  unit(name: string): { isActive: boolean; isEnabled: boolean; isMasked: boolean; state: string } | undefined {
    const fields = new Map(this.lines(`unit ${name}`).map((line) => line.split("=") as [string, string]));
    if (!["loaded", "masked"].includes(fields.get("LoadState") ?? "")) return undefined;
    return {
      isActive: fields.get("ActiveState") === "active",
      isEnabled: fields.get("UnitFileState") === "enabled",
      isMasked: fields.get("LoadState") === "masked",
      state: `${fields.get("ActiveState")} (${fields.get("SubState")})`,
    };
  }

  has(file: string): boolean {
    return this.lines("files").some((path) => path.endsWith(`/${file}`));
  }

  isRunning(program: string): boolean {
    return this.lines("running").includes(program);
  }
}

export interface HostFault {
  cause: string;
  /** Said of the hosts: "the kubelet is not running". Hosts with the same text share a finding. */
  what: string;
  evidence: string[];
  fix?: string;
}
