import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { totalmem } from "node:os";
import { onPath } from "./tools.ts";

const succeeds = (program, ...args) => spawnSync(program, args, { stdio: "ignore" }).status === 0;
const canMountOverlay = () =>
  succeeds("unshare", "--mount", "mount", "-t", "overlay", "overlay", "-o", "lowerdir=/etc:/usr", "/mnt");
const isDebian12 = () => existsSync("/etc/debian_version") && /^12\b/.test(readFileSync("/etc/debian_version", "utf8"));

const api = {
  "Linux on amd64": () => process.platform === "linux" && process.arch === "x64",
  "Debian 12 with apt": () => isDebian12() && onPath("apt-get"),
  root: () => process.getuid?.() === 0,
  "mount namespaces and overlayfs": canMountOverlay,
};
const cluster = {
  ...api,
  "network and process namespaces": () => succeeds("unshare", "--net", "--pid", "--fork", "true"),
  "writable cgroups": () => /^\S+ \/sys\/fs\/cgroup\S* cgroup2? rw/m.test(readFileSync("/proc/mounts", "utf8")),
  "4 GB of memory": () => totalmem() > 3.7e9,
};

/** What this machine lacks for a layer of tests. Looking changes nothing. */
export function missingFor(layer) {
  if (process.platform !== "linux") return ["Linux on amd64"];
  return Object.entries({ api, cluster }[layer]).flatMap(([need, isMet]: any) => (isMet() ? [] : [need]));
}

/** Whether a layer can run here. If not, that is said loudly, and in CI it is an error. */
export function canRun(layer) {
  const missing = missingFor(layer);
  if (missing.length === 0) return true;
  const message = `The ${layer} tests CANNOT RUN on this machine. They need: ${missing.join("; ")}.`;
  if (process.env.CI === "true") throw new Error(message);
  const announce = () => console.error(`\n${"!".repeat(100)}\n${message}\nThey are SKIPPED.\n${"!".repeat(100)}\n`);
  announce();
  process.once("exit", announce);
  return false;
}
