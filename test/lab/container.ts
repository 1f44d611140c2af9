import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { cgroup, hostDir } from "./layout.ts";

/** In the kernel's order. */
const CAPABILITIES = `CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE
  NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE SYS_PACCT
  SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP
  MAC_OVERRIDE MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF CHECKPOINT_RESTORE`.split(/\s+/);
/** The kernel and the clock are the machine's. */
const WITHHELD = ["SYS_MODULE", "SYS_TIME", "SYS_RAWIO"];

function capabilities() {
  const bounding = BigInt(`0x${/^CapBnd:\s*(\w+)/m.exec(readFileSync("/proc/self/status", "utf8"))[1]}`);
  const held = CAPABILITIES.filter((name, bit) => (bounding >> BigInt(bit)) & 1n && !WITHHELD.includes(name));
  const names = held.map((name) => `CAP_${name}`);
  return { bounding: names, effective: names, permitted: names };
}

const mount = (destination, type, ...options) => ({ destination, type, source: type, options });
const bind = (source, destination) => ({ destination, type: "bind", source, options: ["rbind"] });

/** A host as runc takes it. Its network namespace and root are made at each boot, before runc starts. */
export function containerSpec(host) {
  const dir = hostDir(host);
  const machineSettings = readdirSync("/proc/sys").filter((name) => name !== "net");
  return {
    ociVersion: "1.0.2",
    hostname: host,
    root: { path: "root" },
    process: {
      cwd: "/",
      args: ["/usr/sbin/lab-init"],
      user: { uid: 0, gid: 0 },
      env: ["container=oci", "PATH=/usr/sbin:/usr/bin:/sbin:/bin"],
      capabilities: capabilities(),
    },
    mounts: [
      mount("/proc", "proc"),
      mount("/dev", "tmpfs", "mode=755"),
      mount("/dev/pts", "devpts", "newinstance", "ptmxmode=0666", "gid=5", "mode=620"),
      mount("/dev/shm", "tmpfs"),
      mount("/sys", "sysfs", "ro"),
      mount("/sys/fs/cgroup", "cgroup", "rw"),
      mount("/run", "tmpfs", "mode=755"),
      bind("/dev/null", "/dev/kmsg"),
      bind(join(dir, "boot_id"), "/run/lab/boot_id"),
      // Neither of these works on overlayfs.
      bind(join(dir, "containerd"), "/var/lib/containerd"),
      bind(join(dir, "kubelet"), "/var/lib/kubelet"),
    ],
    linux: {
      rootfsPropagation: "rshared",
      cgroupsPath: `/${cgroup}/${host}`,
      resources: { devices: [{ allow: true, access: "rwm" }] },
      readonlyPaths: [...machineSettings.map((name) => `/proc/sys/${name}`), "/proc/sysrq-trigger"],
      namespaces: ["pid", "ipc", "uts", "mount", "cgroup"].map((type) => ({ type })),
    },
  };
}
