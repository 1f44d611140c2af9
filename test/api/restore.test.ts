import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { revisionBump } from "../../src/backup/restore-rules.ts";
import { attempt, freePort, run, startServer } from "../support/processes.ts";
import { startSshd } from "../support/sshd.ts";
import { etcdDir } from "../support/tools.ts";
import { workspace } from "../support/workspace.ts";

test("E5: a restore ends above the revision that clients saw, and their watches must list again", async () => {
  const [bin, sshd, space] = [await etcdDir(), await startSshd(), workspace()];
  onTestFinished(() => sshd.stop());
  await sshd.exec(`ln -s '${bin}/etcdutl' /usr/local/bin/etcdutl`);
  const [url, peer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const [data_dir, snapshot] = [space.path("data"), space.path("etcd.db")];
  const etcdctl = (...words) => run(join(bin, "etcdctl"), ["--endpoints", url, ...words]);
  const revision = async () => JSON.parse(await etcdctl("get", "key", "-w", "json")).header.revision;
  async function startEtcd() {
    const flags = [`--data-dir=${data_dir}`, `--listen-client-urls=${url}`, `--advertise-client-urls=${url}`];
    const etcd = startServer(join(bin, "etcd"), [...flags, `--listen-peer-urls=${peer}`]);
    onTestFinished(() => etcd.stop());
    await etcd.ready(() => etcd.log().includes("serving client traffic"));
    return etcd;
  }

  const old = await startEtcd();
  await etcdctl("put", "key", "saved");
  await etcdctl("snapshot", "save", snapshot);
  const saved = await revision();
  for (const value of ["later", "latest"]) await etcdctl("put", "key", value);
  const seen = await revision();
  await old.stop();

  const sha256 = createHash("sha256").update(readFileSync(snapshot)).digest("hex");
  const member = { name: "default", peer_urls: [peer], data_dir, image: "", cluster: `default=${peer}` };
  const etcd_stage = { ...member, snapshot, sha256, bump: revisionBump(saved, seen, Date.now()) };
  space.write("inventory.yaml", JSON.stringify({ workers: { hosts: { a: sshd.hostVars } } }));
  space.write(
    "flow.yaml",
    JSON.stringify({ steps: [{ hosts: "a", steps: [{ etcd_stage }, { etcd_swap: data_dir }] }] }),
  );
  const { code, output } = await space.keelhaul(["run", "flow.yaml", "-i", "inventory.yaml", "--yes"]);
  expect(code, output).toBe(0);
  expect(readdirSync(data_dir).sort()).toEqual(["member", expect.stringMatching(/^member\.before-/)]);

  await startEtcd();
  expect((await etcdctl("get", "key", "--print-value-only")).trim()).toBe("saved");
  expect(await revision()).toBeGreaterThan(seen);
  const watch = await attempt(join(bin, "etcdctl"), ["--endpoints", url, "watch", "key", `--rev=${seen}`]);
  expect(watch.stderr).toContain("has been compacted");
});
