import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmod, mkdtemp, readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort, run, sh, startServer } from "./processes.ts";
import { sshdRoot } from "./tools.ts";

/** The accounts of a test host. All log in with the same key, as does root. */
export const USERS = {
  /** sudo without a password. */
  admin: "kh-admin",
  /** sudo wants SUDO_PASSWORD. */
  password: "kh-password",
  /** sudo without a password, but only on a terminal. */
  requiretty: "kh-tty",
  /** Like admin, with a login shell that prints a greeting on both streams. */
  greeting: "kh-greeting",
  /** No sudo. */
  plain: "kh-plain",
};
export const SUDO_PASSWORD = "correct horse";

const SUDOERS = `Defaults env_reset, !fqdn, !lecture, timestamp_timeout=0
Defaults secure_path="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
Defaults:${USERS.requiretty} requiretty
root,${USERS.admin},${USERS.requiretty},${USERS.greeting} ALL=(ALL:ALL) NOPASSWD: ALL
${USERS.password} ALL=(ALL:ALL) ALL
`;

const KILL_NAMESPACE = `for link in $(find /proc/[0-9]*/ns/mnt -lname "mnt:?$namespace?" 2>/dev/null); do
  pid=\${link#/proc/}; pid=\${pid%%/*}; [ "$pid" = $$ ] || kill -9 "$pid" 2>/dev/null || true
done`;

// Runs in a new mount namespace and holds it until standard input closes, as it does if the test process dies.
const HOLD_NAMESPACE = `
mkdir "$dir/layers"; mount -t tmpfs tmpfs "$dir/layers"
for top in etc usr var opt; do
  layer=$dir/layers/$top; mkdir -p "$layer/upper" "$layer/work" "$packages/$top"
  mount -t overlay overlay -o "lowerdir=$packages/$top:/$top,upperdir=$layer/upper,workdir=$layer/work" "/$top"
done
mount -t tmpfs -o mode=755 tmpfs /run; mkdir /run/sshd; mkdir -m 1777 /run/lock
printf '#!/bin/sh\\necho "Welcome to the test host"\\necho "You have mail" >&2\\nexec /bin/sh "$@"\\n' >/usr/bin/greeter
chmod 755 /usr/bin/greeter
printf 'auth required pam_unix.so nodelay\\naccount required pam_permit.so\\nsession required pam_permit.so\\n' >/etc/pam.d/sudo
printf %s "$sudoers" >/etc/sudoers; chmod 440 /etc/sudoers
echo "127.0.0.1 localhost $(uname -n)" >/etc/hosts
# Runs on this machine's localhost keep their records here.
rm -rf /var/lib/keelhaul
mkdir -m 700 /var/root
printf 'root:x:0:0::/var/root:/bin/sh\\nsshd:x:60999:65534::/run/sshd:/bin/false\\n' >/etc/passwd
echo 'root:*:20000::::::' >/etc/shadow
hash=$(echo "$password" | openssl passwd -6 -stdin); id=61000
for user in $users; do
  id=$((id + 1)); shell=/bin/sh; [ "$user" != ${USERS.greeting} ] || shell=/usr/bin/greeter
  echo "$user:x:$id:$id::/var/home/$user:$shell" >>/etc/passwd
  echo "$user:x:$id:" >>/etc/group
  echo "$user:$hash:20000::::::" >>/etc/shadow
  install -d -o $id -g $id "/var/home/$user"
done
namespace=$(stat -Lc %i /proc/$$/ns/mnt)
trap '' INT TERM HUP
echo ready; cat >/dev/null
${KILL_NAMESPACE}
umount -l "$dir/layers"; rm -rf "$dir"`;

async function holdNamespace(dir) {
  const values = { dir, sudoers: SUDOERS, password: SUDO_PASSWORD, users: Object.values(USERS).join(" ") };
  const env = { ...process.env, ...values, packages: await sshdRoot() };
  const holder = spawn("unshare", ["--mount", "sh", "-ec", HOLD_NAMESPACE], {
    env,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(holder, "exit");
  await Promise.race([once(holder.stdout, "data"), exited]);
  if (holder.exitCode !== null) throw new Error("Could not make the mount namespace for sshd");
  return { pid: holder.pid, release: () => (holder.stdin.end(), exited) };
}

const makeKey = (file) => sh('rm -f "$file" "$file.pub"; ssh-keygen -q -t ed25519 -N "" -f "$file"', { file });

/**
 * A real sshd on loopback. It has its own /etc, /usr, /var, /opt and /run, so its users and whatever is written
 * there never reach this machine. /tmp, process ids and the network are this machine's.
 * `config` lines win over the defaults; `listen` is one loopback address or several.
 */
export async function startSshd({
  config = [] as string | string[],
  listen = "127.0.0.1" as string | string[],
  user = USERS.admin,
} = {}) {
  const addresses = [listen].flat();
  const dir = await mkdtemp(join(tmpdir(), "keelhaul-sshd-"));
  await chmod(dir, 0o755);
  const [keyFile, hostKeyFile, knownHostsFile] = ["id", "host-key", "known_hosts"].map((name) => join(dir, name));
  const namespace = await holdNamespace(dir);
  const [port] = await Promise.all([freePort(addresses[0]), makeKey(keyFile), makeKey(hostKeyFile)]);
  const inside = ["--target", String(namespace.pid), "--mount"];
  const defaults = [
    `Port=${port}`,
    ...addresses.map((address) => `ListenAddress=${address}`),
    `HostKey=${hostKeyFile}`,
    `AuthorizedKeysFile=${keyFile}.pub`,
    "StrictModes=no",
    "PidFile=none",
    "PasswordAuthentication=no",
    "KbdInteractiveAuthentication=no",
    // The post-quantum default costs a tenth of a second of CPU for each connection.
    "KexAlgorithms=curve25519-sha256",
    "Subsystem=sftp internal-sftp",
  ];
  const lines = [config].flat().flatMap((text) => text.split("\n"));
  const matchAt = lines.findIndex((line) => /^\s*match\s/i.test(line));
  const configFile = join(dir, "sshd_config");
  await writeFile(configFile, `${lines.toSpliced(matchAt < 0 ? lines.length : matchAt, 0, ...defaults).join("\n")}\n`);

  let server;
  async function start() {
    server = startServer("nsenter", [...inside, "/usr/sbin/sshd", "-D", "-e", "-f", configFile]);
    await server.ready(() => server.log().includes("Server listening"));
  }
  const childrenOf = async (pid) =>
    (await readFile(`/proc/${pid}/task/${pid}/children`, "utf8").catch(() => "")).split(" ").filter(Boolean);
  async function killSessions(parent) {
    for (const pid of await childrenOf(parent)) {
      if (!(await readFile(`/proc/${pid}/comm`, "utf8").catch(() => "")).startsWith("sshd")) continue;
      await killSessions(pid);
      await sh('kill -9 "$pid" 2>/dev/null || true', { pid });
    }
  }
  const kill = () => killSessions(server.pid).then(() => server.stop());
  const stop = () => server.stop().then(namespace.release);
  await start().catch((error) => stop().then(() => Promise.reject(error)));

  return {
    address: addresses[0],
    port,
    user,
    dir,
    keyFile,
    hostKeyFile,
    knownHostsFile,
    hostVars: {
      ansible_host: addresses[0],
      ansible_port: port,
      ansible_user: user,
      ansible_ssh_private_key_file: keyFile,
      ansible_ssh_common_args: `-o UserKnownHostsFile=${knownHostsFile}`,
    },
    /** Where a test finds one of the host's files. */
    path: (file) => `/proc/${namespace.pid}/root${file}`,
    /** Runs a script as root on the host, without SSH, and gives its output. */
    exec: (script) => run("nsenter", [...inside, "sh", "-ec", script]),
    log: () => server.log(),
    /** Cuts every connection; the commands that they started go on. */
    dropConnections: () => killSessions(server.pid),
    /** Makes the host unreachable until `start`. */
    kill,
    start,
    restart: () => kill().then(start),
    changeHostKey: () =>
      kill()
        .then(() => makeKey(hostKeyFile))
        .then(start),
    /** Ends sshd and every process that it started. */
    stop,
  };
}
