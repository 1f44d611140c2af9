import { rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readBackup, writeIndex } from "../../src/backup/format.ts";
import { objections, revisionBump, strangers } from "../../src/backup/restore-rules.ts";
import { pathOnHost } from "../../src/backup/survey.ts";
import { Refused } from "../../src/errors.ts";
import { sha256Of } from "../../src/net/checksums.ts";
import { workspace } from "../support/workspace.ts";

const FILES = { "etcd.db": "a snapshot", "host-cp-1.tar.gz": "an archive" };
const INDEX = {
  created: "2027-01-02T03:04:05.000Z",
  identity: { cluster: ["sha256:ours"], etcd: ["sha256:our-etcd"] },
  kubernetes_version: "1.33.4",
  etcd: { version: "3.6.5", revision: 100 },
  hosts: { "cp-1": { archive: "host-cp-1.tar.gz" } },
  files: Object.fromEntries(
    Object.entries(FILES).map(([name, text]) => [name, { sha256: sha256Of(text), bytes: text.length }]),
  ),
};

async function saved(index = INDEX) {
  const space = workspace(FILES);
  await writeIndex(space.folder, index);
  return { ...space, edit: (from, to) => space.write("backup.json", space.read("backup.json").replace(from, to)) };
}

describe("a backup on disk", () => {
  test("reads back, also with CRLF in its index", async () => {
    const backup = await saved();
    backup.edit(/\n/g, "\r\n");
    expect(await readBackup(backup.folder)).toEqual(INDEX);
  });

  // Its index is as 0.1.0 writes one, and must never be written anew. The files beside it only stand in.
  test("of format 1 opens whole", async () => {
    const member = {
      name: "cp-1",
      peer_urls: ["https://192.0.2.1:2380"],
      data_dir: "/var/lib/etcd",
      image: "etcd:3.6.5-0",
    };
    expect(await readBackup(join(import.meta.dirname, "../fixtures/0.1.0/backup"))).toEqual({
      ...INDEX,
      hosts: { "cp-1": { archive: "host-cp-1.tar.gz", member } },
    });
  });

  test.each([
    ["a changed snapshot", (b) => b.write("etcd.db", "a snapshoT"), "etcd.db does not match its checksum"],
    ["a missing archive", (b) => rmSync(b.path("host-cp-1.tar.gz")), "host-cp-1.tar.gz is missing"],
    ["an edited index", (b) => b.edit("sha256:ours", "sha256:theirs"), "backup.json is damaged"],
    ["a torn index", (b) => b.edit(/.{20}\n}\n$/s, ""), "backup.json cannot be read"],
    ["another format", (b) => b.edit('"format": 1', '"format": 2'), "has format 2, and this keelhaul reads format 1"],
    ["no index", (b) => rmSync(b.path("backup.json")), "is not a finished backup"],
  ])("is refused with %s", async (_, damage, message) => {
    const backup = await saved();
    damage(backup);
    await expect(readBackup(backup.folder)).rejects.toSatisfy(
      (error: Error) => error instanceof Refused && error.message.includes(message),
    );
  });

  test("cannot name a file outside its folder", async () => {
    const backup = await saved({ ...INDEX, hosts: { "cp-1": { archive: "../elsewhere" } } });
    await expect(readBackup(backup.folder)).rejects.toThrow("backup.json is damaged");
  });
});

describe("where a backup may go", () => {
  const faults = ({ api = "1.33.4", etcd = "3.6.5", flags = {}, data_dir = "/var/lib/etcd", ...identity }) => {
    const components = { etcd: { version: etcd, flags }, "kube-apiserver": { version: api } };
    const survey: any = {
      host: { name: "cp-1" },
      layout: { components },
      member: { data_dir },
      identity: { ...INDEX.identity, ...identity },
    };
    return objections(survey, INDEX).join("\n");
  };

  test.each([
    [{}],
    [{ cluster: [] }],
    [{ cluster: ["sha256:next", "sha256:ours"] }],
    [{ api: "1.34.0" }],
    [{ api: "" }],
  ])("%j fits", (host) => {
    expect(faults(host)).toBe("");
  });

  test.each([
    [{ cluster: ["sha256:theirs"] }, "belongs to another cluster"],
    [{ api: "1.32.9" }, "same minor version, or the next"],
    [{ api: "1.35.0" }, "same minor version, or the next"],
    [{ etcd: "3.5.21" }, "cannot read data of 3.6.5"],
    [{ flags: { "wal-dir": "/wal" } }, "--wal-dir"],
    [{ flags: { "force-new-cluster": "true" } }, "would split off"],
    [{ data_dir: "" }, "no data folder"],
  ])("%j does not", (host, message) => {
    expect(faults(host)).toContain(message);
  });

  test("a running member that the inventory lacks is in the way, and a dead one is not", () => {
    const member = (name, reachable) => ({ name, reachable, peer_urls: [`https://${name}:2380`] });
    const status: any = { members: [member("a", true), member("b", true), member("c", false)] };
    expect(strangers(status, [member("a", true) as any])).toEqual([expect.stringContaining("member b is running")]);
  });
});

test("E5: the revision ends above the live one, and above an earlier restore's even when etcd cannot be asked", () => {
  const revision = fc.integer({ min: 1, max: 2 ** 31 - 1 });
  const now = Date.parse("2027-01-01");
  const property = fc.property(
    revision,
    revision,
    revision,
    fc.integer({ min: 1, max: 10_000_000 }),
    (first, second, live, seconds) => {
      const restored = first + revisionBump(first, live, now);
      expect(restored).toBeGreaterThan(live);
      expect(second + revisionBump(second, 0, now + seconds * 1000)).toBeGreaterThan(restored + seconds * 5000);
    },
  );
  fc.assert(property, { seed: 5 });
});

test("etcd's data folder is followed through the pod's volumes", () => {
  const manifest = JSON.stringify({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "etcd" },
    spec: {
      containers: [
        {
          volumeMounts: [
            { name: "all", mountPath: "/var" },
            { name: "data", mountPath: "/var/lib/etcd" },
          ],
        },
      ],
      volumes: [
        { name: "all", hostPath: { path: "/srv" } },
        { name: "data", hostPath: { path: "/mnt/restored" } },
      ],
    },
  });
  const paths = ["/var/lib/etcd", "/var/lib/etcd/x", "/var/lib/etcd2", "/data"];
  expect(paths.map((path) => pathOnHost(manifest, "etcd.yaml", path))).toEqual([
    "/mnt/restored",
    "/mnt/restored/x",
    "/srv/lib/etcd2",
    undefined,
  ]);
});
