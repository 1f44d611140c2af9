/**
 * Shell: `containers` prints "PID NAME ID" for each process of a static pod on the host's network, with no runtime client.
 * A static pod's uid has no dashes, and the kubelet mounts POD/containers/NAME/ID into every container it starts.
 */
export const CONTAINERS = `containers() {
  for cgroup in $(grep -slE 'pod[0-9a-f]{32}' /proc/[0-9]*/cgroup); do
    process=\${cgroup%/cgroup}
    [ "$process/ns/net" -ef /proc/self/ns/net ] || continue
    sed -nE "s,.*/pods/([0-9a-f]{32})/containers/([^/]+)/([^ /]+) /dev/termination-log .*,\${process#/proc/} \\2 \\1/\\3,p" \\
      "$process/mountinfo" 2>/dev/null || true
  done
}`;

/** The running containers' ids, by name. */
export function parseContainers(text: string): Map<string, string> {
  return new Map([...text.matchAll(/^\d+ (\S+) (\S+)$/gm)].map(([, name = "", id = ""]) => [name, id]));
}
