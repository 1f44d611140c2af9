import { join } from "node:path";
import { run } from "../support/processes.ts";
import { bootstrapDebian, cached } from "../support/tools.ts";
import { fingerprint } from "./files.ts";
import { ADDRESSES, USER } from "./layout.ts";

/** The versions in Debian 12. */
export const CONTAINERD_VERSION = "1.6.20";
export const RUNC_VERSION = "1.1.5";
export const CNI_PLUGINS_VERSION = "1.1.1";

const debianRoot = (name, variant, packages, finish = async (_dir) => {}) =>
  cached(`${name}-${fingerprint(packages)}`, async (dir) => {
    await bootstrapDebian(dir, { suite: "bookworm", variant, packages: packages.split(" ") });
    await finish(dir);
  });

/** A small Debian system with no container runtime, no Kubernetes and no Python. */
export const hostRoot = () =>
  debianRoot(
    "host-root",
    "minbase",
    "systemd systemd-sysv dbus openssh-server sudo curl iproute2 iptables nftables procps kmod",
    async (dir) => {
      await run("chroot", [dir, "useradd", "--create-home", "--shell", "/bin/bash", "--password", "*", USER]);
      await run("chroot", [
        dir,
        "sh",
        "-c",
        "rm -rf /etc/ssh/ssh_host_* /etc/apt/sources.list /var/lib/dbus/machine-id",
      ]);
    },
  );

/** The programs that run the lab and fill its mirror. They are unpacked, never installed on this machine. */
export const toolsRoot = () =>
  debianRoot("tools", "extract", "runc containerd containernetworking-plugins haproxy docker-registry busybox-static");

/** A Debian system with the tools of an RPM distribution. Only the soak needs it. */
export const rpmRoot = () => debianRoot("rpm-root", "minbase", "dnf rpm createrepo-c");

/** The command that runs a program of a Debian root with that root's libraries. */
export function withLibrariesOf(root, program) {
  const libraries = ["lib", "usr/lib"].map((dir) => join(root, dir, "x86_64-linux-gnu"));
  return [join(libraries[0], "ld-linux-x86-64.so.2"), "--library-path", libraries.join(":"), join(root, program)];
}

/** The user's key and each host's. They outlive the lab, because snapshots hold them. */
export const sshKeys = () =>
  cached("ssh-keys", async (dir) => {
    for (const name of [USER, ...Object.keys(ADDRESSES)]) {
      await run("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", name, "-f", join(dir, name)]);
    }
  });
