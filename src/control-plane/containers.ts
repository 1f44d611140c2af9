/**
 * Shell: `containers` prints "PID NAME ID" for each process of this host's static pods, with no runtime client.
 * A static pod's uid has no dashes, and the kubelet mounts POD/containers/NAME/ID into every container it starts.
 * Those of a cluster that is nested in a container have neither this host's network nor a folder of its kubelet.
 */
export const CONTAINERS = `containers() {
  for cgroup in $(grep -slE 'pod[0-9a-f]{32}' /proc/[0-9]*/cgroup); do
    process=\${cgroup%/cgroup}
    found=$(sed -nE 's,.*/pods/([0-9a-f]{32})/containers/([^/]+)/([^ /]+) /dev/termination-log .*,\\2 \\1/\\3,p' \\
      "$process/mountinfo" 2>/dev/null) || continue
    [ -n "$found" ] || continue
    id=\${found#* }
    [ "$process/ns/net" -ef /proc/self/ns/net ] || [ -d "/var/lib/kubelet/pods/\${id%/*}" ] || continue
    echo "\${process#/proc/} $found"
  done
}`;

/** The running containers' ids, by name. */
export function parseContainers(text: string): Map<string, string> {
  return new Map([...text.matchAll(/^\d+ (\S+) (\S+)$/gm)].map(([, name = "", id = ""]) => [name, id]));
}
