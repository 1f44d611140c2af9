import { randomUUID } from "node:crypto";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { makeCertificate } from "../support/certificates.ts";
import { attempt, freePort, run, startServer, until } from "../support/processes.ts";
import { startSshd } from "../support/sshd.ts";
import { etcdDir } from "../support/tools.ts";
import { workspace } from "../support/workspace.ts";

// Three real members with client certificates, each behind an sshd whose manifest describes it. The cases run in order.
const dir = mkdtempSync(join(tmpdir(), "keelhaul-etcd-"));
const file = (name) => join(dir, name);
const members = [];
let bin;

async function startMember(member) {
  const cluster = members.map(({ name, peerUrl }) => `${name}=${peerUrl}`).join(",");
  const flags = Object.entries({
    name: member.name,
    "data-dir": file(member.name),
    "listen-client-urls": member.url,
    "advertise-client-urls": member.url,
    "listen-peer-urls": member.peerUrl,
    "initial-advertise-peer-urls": member.peerUrl,
    "initial-cluster": cluster,
    "client-cert-auth": true,
    "trusted-ca-file": file("ca.crt"),
    "cert-file": file("member.crt"),
    "key-file": file("member.key"),
    "peer-cert-file": file("member.crt"),
    "peer-key-file": file("member.key"),
    "quota-backend-bytes": 2_000_000,
    "unsafe-no-fsync": true,
  }).map(([name, value]) => `--${name}=${value}`);
  const manifest = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "etcd" },
    spec: { containers: [{ name: "etcd", command: ["etcd", ...flags] }] },
  };
  mkdirSync(member.sshd.path("/etc/kubernetes/manifests"), { recursive: true });
  writeFileSync(member.sshd.path("/etc/kubernetes/manifests/etcd.yaml"), JSON.stringify(manifest));
  member.server = startServer(join(bin, "etcd"), flags);
  await member.server.ready(() => member.server.log().includes("serving client traffic"));
}

beforeAll(async () => {
  bin = await etcdDir();
  await makeCertificate(dir, "ca");
  await makeCertificate(dir, "member", { signer: "ca", names: ["IP:127.0.0.1"] });
  for (const name of ["a", "b", "c"]) {
    const [url, peerUrl] = [`https://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
    members.push({ name, url, peerUrl, sshd: await startSshd() });
  }
  await Promise.all(members.map(startMember));
});

afterAll(async () => {
  await Promise.all(members.flatMap(({ server, sshd }) => [server?.stop(), sshd.stop()]));
  rmSync(dir, { recursive: true });
});

const etcdctl = (args, input = "") =>
  attempt(
    join(bin, "etcdctl"),
    [
      "--endpoints",
      members[0].url,
      "--cacert",
      file("ca.crt"),
      "--cert",
      file("member.crt"),
      "--key",
      file("member.key"),
      ...args,
    ],
    { input },
  );

async function step(action, command = ["run", "--yes"]) {
  const hosts = Object.fromEntries(members.map(({ name, sshd }) => [name, sshd.hostVars]));
  const flow = { steps: [{ id: "it", ...action }], outputs: { it: "${{ steps.it }}" } };
  const space = workspace({ "inventory.yaml": JSON.stringify({ etcd: { hosts } }), "flow.yaml": JSON.stringify(flow) });
  const result = await space.keelhaul([...command, "flow.yaml", "-i", "inventory.yaml", "-o", "json"]);
  const end = command[0] === "run" && result.stdout.trim() ? JSON.parse(result.stdout.trim().split("\n").at(-1)) : {};
  return { ...result, ...end.outputs?.it, message: end.failures?.[0]?.message };
}

test("the status names the members, the leader and the revision", async () => {
  await etcdctl(["put", "key", "value"]);
  const { outputs, output } = await step({ etcd_ready: "all", voters: 3 });
  expect(outputs, output).toMatchObject({
    voters: 3,
    healthy_voters: 3,
    revision: 2,
    alarms: [],
    leader: expect.stringMatching(/^[abc]$/),
  });
  expect(output).not.toContain("PRIVATE KEY");
});

test("a snapshot is private, and etcd's own tool restores it; a plan takes none", async () => {
  const path = file("saved/snapshot.db");
  await step({ etcd_snapshot: path }, ["plan"]);
  expect(readdirSync(dir)).not.toContain("saved");
  const { outputs, output } = await step({ etcd_snapshot: path });
  expect(outputs, output).toMatchObject({ revision: 2, bytes: statSync(path).size });
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(readdirSync(file("saved"))).toEqual(["snapshot.db"]);
  await run(join(bin, "etcdutl"), ["snapshot", "restore", path, "--data-dir", file("restored")]);
});

test("E4: a really full etcd fails the gate, and is repaired", async () => {
  const isFull = async () => (await etcdctl(["put", "key"], "x".repeat(200_000))).stderr.includes("space exceeded");
  await until("etcd to fill up", isFull, 30_000, 100);
  expect((await step({ etcd_ready: "quorum", timeout: "3s" })).message).toContain("NOSPACE");
  const repaired = await step({ etcd_repair: "nospace" });
  expect(repaired, repaired.output).toMatchObject({ code: 0, changed: true });
  expect((await etcdctl(["put", "key", "small"])).code).toBe(0);
  expect((await etcdctl(["get", "", "--from-key", "--keys-only"])).stdout.trim()).toBe("key");
  expect((await step({ etcd_repair: "nospace" })).changed).toBe(false);
});

test("E2: a learner that never started does not count, and is removed by its peer URL", async () => {
  const peer_url = `http://127.0.0.1:${await freePort()}`;
  await until(
    "a learner to be added",
    async () => (await etcdctl(["member", "add", "d", "--learner", "--peer-urls", peer_url])).code === 0,
    30_000,
    300,
  );
  const { outputs } = await step({ etcd_ready: "all" });
  expect(outputs.voters).toBe(3);
  expect(outputs.members.find(({ learner }) => learner).error).toContain("never started");
  const held = [{ learners: "wait" }, { voters: 4 }].map((more) => step({ etcd_ready: "all", ...more }, ["plan"]));
  for (const { stdout } of await Promise.all(held)) expect(stdout).toMatch(/still a learner .*never started/);
  expect(await step({ etcd_remove: { peer_url } })).toMatchObject({ code: 0, changed: true });
  expect((await step({ etcd_remove: { peer_url } })).changed).toBe(false);
});

test("E3: with c down, a may not stop, reboot or be removed", async () => {
  expect((await step({ etcd_can_stop: "a" })).code).toBe(0);
  await Promise.all([members[2].server.stop("SIGTERM"), members[2].sshd.kill()]);
  const marker = file(randomUUID());
  const refusals = await Promise.all(
    [
      { etcd_can_stop: "a" },
      { hosts: "a", reboot: {}, command: `touch ${marker}` },
      { etcd_remove: { host: "a" } },
    ].map((action) => step(action)),
  );
  for (const refusal of refusals)
    expect(refusal).toMatchObject({ code: 4, message: expect.stringContaining("c is down") });
  expect(() => statSync(marker)).toThrow("ENOENT");
});

test("E6: members go one by one, dead or alive, but never the last", async () => {
  expect((await step({ etcd_remove: { peer_url: members[2].peerUrl } })).outputs).toEqual({ voters: 2 });
  expect((await step({ etcd_remove: { host: "b" } })).outputs).toEqual({ voters: 1 });
  expect(await step({ etcd_remove: { host: "a" } })).toMatchObject({ code: 4, message: "a is etcd's last member" });
  expect((await step({ etcd_can_stop: "a", quorum: "unless-single" })).code).toBe(0);
});
