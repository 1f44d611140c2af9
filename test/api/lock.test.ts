import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { Refused } from "../../src/errors.ts";
import { createCluster } from "../../src/kube/cluster.ts";
import { newClaim } from "../../src/lock/claim.ts";
import { hostPlace } from "../../src/lock/host-place.ts";
import { createLock } from "../../src/lock/lock.ts";
import { outwaitOldCommands } from "../../src/lock/old-commands.ts";
import { startApiServer } from "../support/api-server.ts";
import { hostOn, listening, never, testPool } from "../support/hosts.ts";
import { freePort, until } from "../support/processes.ts";
import { startSshd } from "../support/sshd.ts";
import { workspace } from "../support/workspace.ts";

const LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/keelhaul";

let servers, api;
beforeAll(async () => {
  [api, ...servers] = await Promise.all([startApiServer(), startSshd(), startSshd(), startSshd()]);
});
afterAll(() => Promise.all([api, ...servers].map((server) => server.stop())));
beforeEach(() => Promise.all([api.request("DELETE", LEASE), ...servers.map(forgetLock)]));

const forgetLock = (server) => server.exec("mv /run/keelhaul /run/gone-$$ 2>/dev/null || :");
const readLease = async () => (await api.request("GET", LEASE)).body;

/** `ports` replaces the ports of the first hosts. */
function contender({ run = randomUUID(), hosts = 3, ports = [], kubeconfig = "", force = false } = {}) {
  const pool = testPool({ runId: run });
  const controlPlanes = servers
    .slice(0, hosts)
    .map((server, index) =>
      pool.writer(
        hostOn(
          server,
          { ansible_port: ports[index] ?? server.port, ansible_ssh_extra_args: "-o ConnectTimeout=60" },
          `cp-${index}`,
        ),
      ),
    );
  const cluster = kubeconfig ? createCluster({ controlPlanes: [], kubeconfig, secret() {} }) : undefined;
  const said = [];
  const holder = { run, workflow: "upgrade", user: "ops", machine: "desk" };
  const lock = createLock({ holder, controlPlanes, kube: cluster?.writer, force, say: (text) => said.push(text) });
  onTestFinished(() => lock.release().then(() => cluster?.close()));
  const take = () => lock.acquire(never).then(() => lock.ensure(never));
  return { run, lock, take, pool, cluster, controlPlanes, said };
}

async function refusal(promise) {
  const error = await promise.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(Refused);
  return error.message;
}

test("U2: a live holder blocks every other run and is named, until it lets go", async () => {
  const first = contender();
  await first.take();
  const others = [contender(), contender({ run: first.run }), contender({ force: true }), contender({ hosts: 1 })];
  for (const message of await Promise.all(others.map(({ take }) => refusal(take())))) {
    expect(message).toContain(`run ${first.run} (upgrade), started by ops on desk`);
  }
  await first.lock.ensure(never);
  await first.lock.release();
  const next = contender();
  await next.take();
  expect(next.said).toEqual([]);
});

test("of runs that start together, exactly one goes ahead", async () => {
  for (const hosts of [2, 3]) {
    const all = [1, 2, 3].map(() => contender({ hosts }));
    const outcomes = await Promise.allSettled(all.map(({ take }) => take()));
    expect(outcomes.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected", "rejected"]);
    await Promise.all(all.map(({ lock }) => lock.release()));
  }
});

test("U2: a holder that falls silent is taken over once its claim expires", async () => {
  const first = contender();
  await first.take();
  await first.pool.close(false);
  const second = contender();
  await second.take();
  expect(second.said).toEqual([expect.stringContaining(`Took over the lock from run ${first.run}`)]);
});

test("U2: after kill -9 no ssh lingers, another run waits for the command, and a resume attaches to it", async () => {
  const [server] = servers;
  const space = workspace({
    "inventory.yaml": JSON.stringify({ control_plane: { hosts: { cp: server.hostVars } } }),
    "flow.yaml": `name: f
steps:
  - {hosts: cp, run: "echo x >>/run/u2; until [ -e /run/u2.go ]; do sleep 0.05; done"}`,
  });
  const { child, ended } = space.start(["run", "flow.yaml", "-i", "inventory.yaml", "--yes"]);
  await until("the command", () => existsSync(server.path("/run/u2")));
  const children = readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8").trim().split(" ");
  child.kill("SIGKILL");
  await ended;
  const gone = (pid) => !existsSync(`/proc/${pid}/fd/0`);
  await until("its ssh processes to end", () => children.every(gone), 10_000);

  const other = contender({ hosts: 1 });
  const giveUp = new AbortController();
  const waiting = other.lock.acquire(giveUp.signal).catch((error) => error);
  await until("the other run to wait", () => other.said.some((text) => /still running on cp-0/.test(text)));
  giveUp.abort(new Error("interrupted"));
  expect((await waiting).message).toBe("interrupted");

  const impatient = outwaitOldCommands(other.controlPlanes, { counts: () => true, say() {}, patience: 2000 }, never);
  expect(await refusal(impatient)).toMatch(/after 2s, a command of run .* on cp-0, as process group \d+/);

  const next = space.start(["run", "flow.yaml", "-i", "inventory.yaml", "--yes"]);
  await until("the next run to say why it waits", () => next.seen.stdout.includes("is still running on cp"));
  next.child.kill("SIGINT");
  expect((await next.ended).code).toBe(130);

  const resumed = space.start(["resume", "-i", "inventory.yaml", "--yes"]);
  await until("the resume to hold the lock", () =>
    readFileSync(server.path("/run/keelhaul/lock"), "utf8").includes("yes"),
  );
  await server.exec(":>/run/u2.go");
  expect(await resumed.ended).toMatchObject({ code: 0 });
  expect(await server.exec("cat /run/u2")).toBe("x\n");
});

test("after kill -9 the temporary kubeconfig lasts as long as the command that has it, and then nothing is left", async () => {
  const temporary = mkdtempSync(join(servers[0].dir, "t"));
  const space = workspace({
    "inventory.yaml": JSON.stringify({ workers: { hosts: { w: servers[0].hostVars } } }),
    "flow.yaml": `
steps:
  - {hosts: w, probe: "true"}
  - hosts: localhost
    run: echo "$KUBECONFIG" >given; until [ -e go ]; do sleep 0.05; done; grep -q server "$KUBECONFIG"`,
  });
  const { child, ended } = space.start(["run", "flow.yaml", "--yes", "--kubeconfig", api.kubeconfig], {
    TMPDIR: temporary,
  });
  await until("the command", () => space.read("given"));
  expect(readdirSync(temporary)).toHaveLength(2);
  child.kill("SIGKILL");
  await ended;
  await until("the sockets to go", () => readdirSync(temporary).length < 2);
  expect(existsSync(space.read("given").trim())).toBe(true);
  space.write("go", "");
  await until("the kubeconfig to go", () => readdirSync(temporary).length === 0);
  expect(await space.keelhaul(["resume"])).toMatchObject({ code: 0 });
});

test("a silent host of three is not waited for", async () => {
  const ports = [await listening(createServer())];
  const { take, controlPlanes } = contender({ ports });
  let failed = false;
  controlPlanes[0].facts(never).catch(() => (failed = true));
  await take();
  expect(failed).toBe(false);
});

test("with no majority a run starts, but changes need --force-lock", async () => {
  const ports = [await freePort(), await freePort()];
  const { lock } = contender({ ports });
  await lock.acquire(never);
  expect(await refusal(lock.ensure(never))).toMatch(/cannot reach cp-0.*cannot reach cp-1.*--force-lock/);
  await lock.ensure(never, { outlivesLock: true });
  await lock.release();
  const forced = contender({ ports, force: true });
  await forced.take();
  expect(forced.said).toEqual([expect.stringContaining("without the lock")]);
});

test("a lock lost in a reboot pauses changes, and is taken again", async () => {
  const { take, lock, said } = contender({ hosts: 1 });
  await take();
  await servers[0].kill();
  await forgetLock(servers[0]);
  let ensured: Promise<void>;
  await until("the pause", () => ((ensured = lock.ensure(never)), said.length > 0));
  await servers[0].start();
  await ensured;
  expect(said).toEqual([expect.stringContaining("Changes wait for the lock")]);
  expect(await refusal(contender({ hosts: 1 }).take())).toContain("locked by");
});

test("a lost lock that another run has held meanwhile is not taken again", async () => {
  const [server] = servers;
  const first = contender({ hosts: 1 });
  await first.take();
  // Only root can log in for now, so the first run is cut off.
  await server.exec("echo down >/etc/nologin");
  await server.dropConnections();
  await forgetLock(server);
  const holder = { run: "second", workflow: "reset", user: "ops", machine: "desk" };
  const controlPlanes = [testPool().writer(hostOn(server, { ansible_user: "root" }))];
  const second = createLock({ holder, controlPlanes, force: false, say() {} });
  await second.acquire(never);
  await second.release();
  await server.exec("rm /etc/nologin");
  const error = await until("the refusal", () => first.lock.ensure(never).catch((thrown) => thrown));
  expect(error.message).toMatch(/lost the lock, and run second .* has held it since/);
});

test("a claim that was slow to reach its host still sees who has held the lock since", async () => {
  const shell = testPool().writer(hostOn(servers[0]));
  const [first, second] = ["first", "second"].map((run) => ({
    place: hostPlace(shell),
    claim: newClaim({ run, workflow: "reset", user: "ops", machine: "desk" }),
  }));
  for (const { place, claim } of [first, second]) {
    expect(await place.claim({ claim, runningFor: 0 }, never)).toMatchObject({ state: "held" });
    await place.release(claim, never);
  }
  const late = await first.place.claim({ claim: first.claim, runningFor: 1 }, never);
  expect(late).toMatchObject({ state: "overtaken", by: { run: "second" } });
});

test("U2: the Lease alone locks a cluster, against runs with hosts and without", async () => {
  const { kubeconfig } = api;
  const first = contender({ hosts: 0, kubeconfig });
  await first.take();
  expect((await readLease()).spec.holderIdentity).toBe(`ops@desk/${first.run}`);
  const others = [contender({ hosts: 0, kubeconfig }), contender({ kubeconfig })];
  for (const message of await Promise.all(others.map(({ take }) => refusal(take()))))
    expect(message).toContain(first.run);
  await first.lock.release();
  const withHosts = contender({ kubeconfig });
  await withHosts.take();
  expect(await refusal(contender({ hosts: 0, kubeconfig }).take())).toContain(withHosts.run);
});

test.each([0, 3])("a Lease that a restore brings back neither blocks nor aborts a run with %i hosts", async (hosts) => {
  const backup = contender({ hosts, kubeconfig: api.kubeconfig });
  await backup.take();
  const { metadata, spec } = await readLease();
  await backup.lock.release();
  const restore = contender({ hosts, kubeconfig: api.kubeconfig });
  await restore.take();
  const longAgo = "2020-01-01T00:00:00.000000Z";
  const saved = { metadata: { annotations: metadata.annotations }, spec: { ...spec, renewTime: longAgo } };
  expect((await api.request("PATCH", LEASE, saved)).status).toBe(200);
  await until("the Lease to be ours", async () => (await readLease()).spec.holderIdentity.endsWith(restore.run));
  await restore.lock.ensure(never);
});

test("with only a kubeconfig that may not take the Lease, a change needs --force-lock", async () => {
  const limited = { hosts: 0, kubeconfig: api.limitedKubeconfig };
  await expect(contender(limited).take()).rejects.toThrow(/forbidden.*--force-lock/);
  const { take, said } = contender({ ...limited, force: true });
  await take();
  expect(said).toEqual([expect.stringContaining("without the lock")]);
});

test("the hosts lock a cluster whose API is down, and the Lease follows when it is back", async () => {
  await api.kill();
  const { take, run } = contender({ kubeconfig: api.kubeconfig });
  await take();
  await api.start();
  await until("the Lease", async () => (await readLease()).spec?.holderIdentity?.endsWith(run));
});
