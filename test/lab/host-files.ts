import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../support/tools.ts";
import { AUDIT_POLICY, addressOf, keyFile, keysDir, USER } from "./layout.ts";

// The machine's own settings are read-only in a host. A kubelet insists on these six, so it gets private copies.
const INIT = `#!/bin/sh -e
private() { file=/run/lab/\${1##*/}; printf '%s\\n' "$2" >"$file"; mount --bind "$file" "/proc/$1"; }
private sys/vm/overcommit_memory 1
private sys/vm/panic_on_oom 0
private sys/kernel/panic 10
private sys/kernel/panic_on_oops 1
private sys/kernel/keys/root_maxkeys 1000000
private sys/kernel/keys/root_maxbytes 25000000
private swaps "$(head -n 1 /proc/swaps)"
mount --bind /run/lab/boot_id /proc/sys/kernel/random/boot_id
# With cgroup v1, systemd prunes these while the kubelet makes a pod's cgroup in them, and that pod then waits 10 s.
for class in burstable besteffort; do
  pin=/sys/fs/cgroup/devices/kubepods.slice/kubepods-$class.slice/pin
  [ ! -d /sys/fs/cgroup/devices ] || { mkdir -p $pin; mount -t tmpfs none $pin; }
done
exec /lib/systemd/systemd
`;

/** Units that would touch the machine's kernel or devices, or start work of their own. */
const MASKED = [
  "systemd-modules-load.service",
  "systemd-binfmt.service",
  "systemd-pstore.service",
  "systemd-random-seed.service",
  "proc-sys-fs-binfmt_misc.automount",
  "proc-sys-fs-binfmt_misc.mount",
  "sys-kernel-config.mount",
  "sys-kernel-debug.mount",
  "sys-kernel-tracing.mount",
  "getty.target",
  "timers.target",
  "e2scrub_reap.service",
];

const ADMINISTRATORS_WRITES = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [
    {
      level: "Metadata",
      users: ["kubernetes-admin", "kubernetes-super-admin"],
      verbs: ["create", "update", "patch", "delete", "deletecollection"],
    },
  ],
};

/** What makes the shared Debian root into this host. */
export function hostFiles(host) {
  const units = "etc/systemd/system";
  return {
    "usr/sbin/lab-init": { text: INIT, mode: 0o755 },
    [AUDIT_POLICY.slice(1)]: JSON.stringify(ADMINISTRATORS_WRITES),
    "etc/hostname": `${host}\n`,
    "etc/hosts": `127.0.0.1 localhost\n${addressOf(host)} ${host}\n`,
    "etc/resolv.conf": "nameserver 127.0.0.1\n",
    "etc/machine-id": `${sha256(host).slice(0, 32)}\n`,
    "etc/ssh/ssh_host_ed25519_key": { text: readFileSync(join(keysDir, host)), mode: 0o600 },
    "etc/ssh/sshd_config.d/lab.conf": "HostKey /etc/ssh/ssh_host_ed25519_key\nPasswordAuthentication no\n",
    [`home/${USER}/.ssh/authorized_keys`]: readFileSync(`${keyFile}.pub`, "utf8"),
    [`etc/sudoers.d/${USER}`]: { text: `${USER} ALL=(ALL:ALL) NOPASSWD: ALL\n`, mode: 0o440 },
    ...Object.fromEntries(MASKED.map((unit) => [`${units}/${unit}`, { link: "/dev/null" }])),
    // A reboot would otherwise wait 90 s for containers and their shims.
    "etc/systemd/system.conf.d/lab.conf": "[Manager]\nDefaultTimeoutStopSec=4s\n",
    "etc/systemd/journald.conf.d/lab.conf": "[Journal]\nReadKMsg=no\nAudit=\nSystemMaxUse=64M\n",
    [`${units}/systemd-journald-audit.socket`]: { link: "/dev/null" },
    [`${units}/systemd-sysctl.service.d/lab.conf`]:
      "[Service]\nExecStart=\nExecStart=/lib/systemd/systemd-sysctl --prefix=/net\n",
    // The machine may lack CAP_SYS_RESOURCE, and a host cannot load modules.
    [`${units}/containerd.service.d/lab.conf`]: "[Service]\nOOMScoreAdjust=0\nLimitNOFILE=20000\nExecStartPre=\n",
    // Debian's build of containerd looks here, where upstream's looks in /opt/cni/bin.
    "usr/lib/cni": { link: "/opt/cni/bin" },
  };
}
