import { existsSync, readdirSync, statSync } from "node:fs";
import { mkdir, rename, utimes } from "node:fs/promises";
import { join } from "node:path";
import { run } from "../support/processes.ts";
import { copyDisk, savePrograms, saveRest } from "./disk.ts";
import { removeTree } from "./files.ts";
import { hostDir, operatorDir, snapshotsDir } from "./layout.ts";
import { clear } from "./lifecycle.ts";
import { hostsWithDisks, isOn, powerOn, whileFrozen } from "./power.ts";

function snapshotDir(name) {
  if (!/^\w[\w.-]*$/.test(name ?? "")) throw new Error("A snapshot's name is letters, digits, dots and dashes.");
  return join(snapshotsDir, name);
}

export const hasSnapshot = (name) => existsSync(snapshotDir(name));
export const removeSnapshot = (name) => removeTree(snapshotDir(name));

/** Most recently used first. */
export function listSnapshots() {
  const names = existsSync(snapshotsDir) ? readdirSync(snapshotsDir).filter((name) => !name.startsWith(".")) : [];
  return names.sort((a, b) => statSync(snapshotDir(b)).mtimeMs - statSync(snapshotDir(a)).mtimeMs);
}

/** Saves all disks as of one instant, with the inventory and keelhaul's state. The hosts pause briefly and go on. */
export async function save(name) {
  const [dir, partial, hosts] = [snapshotDir(name), join(snapshotsDir, ".partial"), hostsWithDisks()];
  if (hosts.length === 0) throw new Error("The lab is not up, so there is nothing to save.");
  const eachDisk = (copy) => Promise.all(hosts.map((host) => copy(host, join(partial, "hosts", host))));
  await removeTree(partial);
  await eachDisk(savePrograms);
  await whileFrozen(hosts.filter(isOn), () => eachDisk(saveRest));
  await run("cp", ["-a", operatorDir, join(partial, "operator")]);
  // The hosts hold the same programs and images: one copy will do, on disk and in memory.
  await run("hardlink", [
    "--quiet",
    "--ignore-time",
    "--respect-xattrs",
    "--minimum-size=1M",
    "--method=memcmp",
    partial,
  ]);
  await removeTree(dir);
  await rename(partial, dir);
}

/** Boots a snapshot, which to the hosts is like coming back from a power cut. It waits only for SSH. */
export async function restore(name) {
  const dir = snapshotDir(name);
  if (!existsSync(dir))
    throw new Error(`There is no snapshot "${name}". There are: ${listSnapshots().join(", ") || "none"}.`);
  await clear();
  await utimes(dir, new Date(), new Date());
  await mkdir(operatorDir);
  await run("cp", ["-a", `${dir}/operator/.`, operatorDir]);
  const hosts = readdirSync(join(dir, "hosts"));
  await Promise.all(hosts.map((host) => copyDisk(join(dir, "hosts", host), hostDir(host))));
  await powerOn(...hosts);
}
