import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { rm, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { attempt, until } from "../support/processes.ts";
import { containerSpec } from "./container.ts";
import { makeBlankDisk } from "./disk.ts";
import { writeTree } from "./files.ts";
import { ADDRESSES, addressOf, cgroup, HUB, hostDir, liveDir } from "./layout.ts";
import { attemptInLab, daemonRuns, killAll, networkExists, startDaemon } from "./network.ts";
import { hostRoot, toolsRoot } from "./parts.ts";
import { trySsh } from "./ssh.ts";

// In new network and mount namespaces, which end with the boot. A power cut here loses no cached write,
// so `volatile` spares the root's flushes.
const BOOT = `
ip link add eth0 address "02:00:00:00:00:\${address##*.}" type veth peer name "$host" netns $PPID
nsenter --target $PPID --net ip link set "$host" master bridge0 up
ip link set lo up; ip link set eth0 up
ip address add "$address/24" dev eth0; ip route add default via ${HUB}
echo 0 >/proc/sys/net/ipv4/ip_forward
rm -rf work; mkdir -p work root
lower=$(ls layers | sort -rn | sed 's,.*,layers/&:,' | tr -d '\\n')$debian
mount -t overlay overlay -o "lowerdir=$lower,upperdir=upper,workdir=work,redirect_dir=on,index=off,volatile" root
exec "$runc" --root "$state" run "$host"`;

// The kernel ends a container's init with SIGHUP for a reboot, and with SIGINT for a power-off.
const SUPERVISE = `
while [ -e powered ]; do
  cat /proc/sys/kernel/random/uuid >boot_id
  unshare --net --mount sh -ec "$boot"; code=$?
  ip link delete "$host" 2>/dev/null
  [ $code = 129 ] || break
done`;

const runcState = join(liveDir, "runc");
const runcPath = async () => join(await toolsRoot(), "usr/sbin/runc");
const runc = async (...args) => attempt(await runcPath(), ["--root", runcState, ...args]);

export const isOn = (host) => daemonRuns(hostDir(host), "boot");
export const hostsWithDisks = () => Object.keys(ADDRESSES).filter((host) => existsSync(hostDir(host)));

export function currentBoot(host) {
  const file = join(hostDir(host), "boot_id");
  return { id: readFileSync(file, "utf8").trim(), time: statSync(file).mtimeMs };
}

async function powerOnOne(host) {
  const [address, dir] = [addressOf(host), hostDir(host)];
  if (!isOn(host)) {
    await powerOffOne(host);
    if (!existsSync(dir)) await makeBlankDisk(host);
    await writeTree(dir, { "config.json": JSON.stringify(containerSpec(host)), powered: "" });
    const env = { host, address, boot: BOOT, debian: await hostRoot(), runc: await runcPath(), state: runcState };
    startDaemon(dir, "boot", ["sh", "-c", SUPERVISE], env);
  }
  const answers = async () => {
    if (!isOn(host)) throw new Error(`${host} did not boot:\n${readFileSync(join(dir, "boot.log"), "utf8")}`);
    return (await trySsh(host, "true")).code === 0;
  };
  await until(`SSH on ${host}`, answers, 90_000, 200);
}

/** Kills what is in a cgroup of the lab's, in every hierarchy, and removes it. It needs none of the lab's files. */
export async function removeCgroup(path = "") {
  const hierarchies = ["", ...readdirSync("/sys/fs/cgroup")].map((name) => join("/sys/fs/cgroup", name, cgroup, path));
  const subgroups = (dir) => readdirSync(dir, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  async function remove(dir) {
    if (existsSync(join(dir, "freezer.state"))) await attempt("tee", [join(dir, "freezer.state")], { input: "THAWED" });
    killAll(readFileSync(join(dir, "cgroup.procs"), "utf8").split("\n").map(Number).filter(Boolean));
    await Promise.allSettled(subgroups(dir).map(({ name }) => remove(join(dir, name))));
    await rmdir(dir);
  }
  await until(`the processes in cgroup ${join(cgroup, path)} to end`, async () => {
    await Promise.allSettled(hierarchies.filter(existsSync).map(remove));
    return !hierarchies.some(existsSync);
  });
}

async function powerOffOne(host) {
  await rm(join(hostDir(host), "powered"), { force: true });
  const stopped = async () => {
    if (isOn(host)) await runc("kill", host, "KILL");
    return !isOn(host);
  };
  await until(`${host} to stop`, stopped, 120_000, 100);
  await removeCgroup(host);
  await rm(join(runcState, host), { recursive: true, force: true });
  await unplug(host);
}

const unplug = async (host) => networkExists() && attemptInLab("ip", ["link", "delete", host]);

/** Boots hosts that are off, and waits for SSH. A host with no disk gets a blank one. */
export const powerOn = (...hosts) => Promise.all(hosts.map(powerOnOne));

/** Kills hosts. Their peers see the connections close, so nothing is left hanging. */
export const killHosts = (...hosts) => Promise.all(hosts.map(powerOffOne));

/** Cuts the power. As with a real cut, peers are told nothing. */
export async function powerOff(...hosts) {
  hosts.forEach(addressOf);
  await Promise.all(hosts.map(unplug));
  await killHosts(...hosts);
}

/** Cuts the power of the hosts named, or of all, and boots them again. It waits only for SSH. */
export async function powerCycle(...named) {
  const hosts = named.length > 0 ? named : hostsWithDisks();
  await powerOff(...hosts);
  await powerOn(...hosts);
}

/** Stops every process of the hosts for the time of `work`. */
export async function whileFrozen(hosts, work) {
  try {
    const refused = (await Promise.all(hosts.map((host) => runc("pause", host)))).find(({ code }) => code !== 0);
    if (refused) throw new Error(`Could not freeze a host: ${refused.stderr}`);
    await work();
  } finally {
    await Promise.all(hosts.map((host) => runc("resume", host)));
  }
}
