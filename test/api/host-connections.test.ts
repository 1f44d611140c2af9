import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { text } from "node:stream/consumers";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { ask, hostOn, listening, never, testPool } from "../support/hosts.ts";
import { freePort, startServer, until } from "../support/processes.ts";
import { startSshd, SUDO_PASSWORD, USERS } from "../support/sshd.ts";
import { cliPath } from "../support/workspace.ts";

let sshd;
beforeAll(async () => {
  sshd = await startSshd({ listen: ["127.0.0.1", "::1"], config: ["MaxSessions 3", "MaxStartups 3"] });
});
afterAll(() => sshd?.stop());
afterEach(() => vi.unstubAllEnvs());

const remote = (vars = {}, options = {}) => testPool(options).writer(hostOn(sshd, vars));
const whoami = async (shell) => (await ask(shell, "id -un")).stdout.trim();
const unreachable = (cause) => ({ message: expect.stringMatching(cause), detail: { reason: "unreachable" } });

const jumpConfig = () => `Host *
  User ${USERS.admin}
  IdentityFile ${sshd.keyFile}
  UserKnownHostsFile ${sshd.knownHostsFile}
  Port ${sshd.port}
  HostName 127.0.0.1
Host inner-*
  ProxyJump bastion
`;

test("sudo is the default, and the text no turns it off", async () => {
  expect(await whoami(remote())).toBe("root");
  expect(await whoami(remote({ ansible_user: "root" }))).toBe("root");
  expect(await whoami(remote({ ansible_become: "no" }))).toBe(USERS.admin);
});

test("without root, commands are recorded in the user's home, and a closed folder is not taken for empty", async () => {
  const shell = remote({ ansible_become: false });
  expect((await shell.runOnce("k", { script: "ls ~/.local/state/keelhaul", signal: never })).stdout).toBe("runs\n");
  await expect(shell.read("/var/root/secret", never)).rejects.toThrow("Permission denied");
});

test("S1: 15 commands at once past MaxSessions each run once", async () => {
  const shell = remote();
  const script = 'echo "$N" >>/run/s1; until [ "$(wc -l </run/s1)" -ge 6 ]; do sleep 0.1; done; echo "$N"';
  const numbers = Array.from({ length: 15 }, (_, index) => `${index}`);
  const results = await Promise.all(numbers.map((N) => shell.runOnce(N, { script, env: { N }, signal: never })));
  expect(results).toEqual(numbers.map((N) => ({ exit: 0, stdout: `${N}\n`, stderr: "" })));
  expect((await sshd.exec("sort -n /run/s1")).trim().split("\n")).toEqual(numbers);
});

test("S1: 30 hosts behind a jump host get past its MaxStartups", async () => {
  const bastion = await startSshd({ config: "MaxStartups 4" });
  onTestFinished(() => bastion.stop());
  const inner = await startSshd();
  onTestFinished(() => inner.stop());
  await Promise.all([bastion, inner].map((server) => whoami(testPool().reader(hostOn(server)))));
  const config = `${bastion.dir}/config`;
  const entry = (name, { port, keyFile, knownHostsFile }) =>
    `Host ${name}\nHostName 127.0.0.1\nPort ${port}\nUser root\nIdentityFile ${keyFile}\nUserKnownHostsFile ${knownHostsFile}\n`;
  writeFileSync(config, entry("bastion", bastion) + entry("inner-*", inner));
  const pool = testPool();
  const vars = { ansible_ssh_common_args: `-F "${config}" -o 'ProxyJump bastion'` };
  const hosts = Array.from({ length: 30 }, (_, index) => ({ name: `inner-${index}`, address: `inner-${index}`, vars }));
  await Promise.all(hosts.map((host) => pool.writer(host).runOnce("k", { script: "echo >>/run/s1", signal: never })));
  expect(await inner.exec("wc -l </run/s1")).toBe("30\n");
});

test("S2: a long host name and a long temporary folder still connect", async () => {
  const folder = `${sshd.dir}/${"long".repeat(40)}`;
  mkdirSync(folder);
  vi.stubEnv("TMPDIR", folder);
  const shell = testPool().reader(hostOn(sshd, {}, `${"long.".repeat(45)}test`));
  expect(await whoami(shell)).toBe("root");
});

test("S3: a sudo password comes from the inventory, the environment, or one question", async () => {
  const vars = { ansible_user: USERS.password };
  await expect(whoami(remote(vars))).rejects.toMatchObject(unreachable(/h-1: sudo wants a password/));
  expect(await whoami(remote({ ...vars, ansible_become_password: SUDO_PASSWORD }))).toBe("root");

  const askPassword = vi.fn(async () => SUDO_PASSWORD);
  const pool = testPool({ askPassword });
  const names = await Promise.all(["a", "b"].map((name) => whoami(pool.reader(hostOn(sshd, vars, name)))));
  expect([names, askPassword.mock.calls.length, pool.secrets[0]]).toEqual([["root", "root"], 1, SUDO_PASSWORD]);

  vi.stubEnv("KEELHAUL_SUDO_PASSWORD", SUDO_PASSWORD);
  expect(await whoami(remote(vars))).toBe("root");
});

test("S3: requiretty works, byte for byte; a wrong password and a missing right are named", async () => {
  const shell = remote({ ansible_user: USERS.requiretty });
  expect(await ask(shell, "id -u; printf 'a\\r\\n' >&2")).toEqual({ exit: 0, stdout: "0\n", stderr: "a\r\n" });
  expect((await shell.runOnce("k", { script: "id -u", signal: never })).stdout).toBe("0\n");
  const wrong = remote({ ansible_user: USERS.password, ansible_become_password: "wrong" });
  await expect(whoami(wrong)).rejects.toMatchObject(unreachable(/did not accept the password/));
  const plain = remote({ ansible_user: USERS.plain, ansible_become_password: SUDO_PASSWORD });
  await expect(whoami(plain)).rejects.toMatchObject(unreachable(/as root: .*sudoers/));
});

test("a new host key is recorded and said, and a changed one is refused", async () => {
  const own = await startSshd();
  onTestFinished(() => own.stop());
  const [first, second] = [testPool(), testPool()];
  await whoami(first.reader(hostOn(own)));
  await whoami(second.reader(hostOn(own)));
  expect([first.said, second.said]).toEqual([[expect.stringContaining("recorded the new ED25519 host key")], []]);
  await own.changeHostKey();
  await expect(whoami(first.reader(hostOn(own)))).rejects.toMatchObject(unreachable(/has changed.*known_hosts:1/));
});

test("a stricter setting for host keys in ssh's configuration is kept", async () => {
  const config = `${sshd.dir}/strict`;
  writeFileSync(config, `StrictHostKeyChecking yes\nUserKnownHostsFile ${sshd.dir}/none\n`);
  await expect(whoami(remote({ ansible_ssh_common_args: `-F ${config}` }))).rejects.toThrow("strict checking");
  expect(existsSync(`${sshd.dir}/none`)).toBe(false);
});

test("~/.ssh/config gives the address, the user, the key and a ProxyJump", async () => {
  await whoami(remote());
  mkdirSync(sshd.path("/var/root/.ssh"));
  writeFileSync(sshd.path("/var/root/.ssh/config"), jumpConfig());
  writeFileSync(sshd.path("/opt/inventory.yaml"), "workers: {hosts: {inner-1: }}");
  writeFileSync(sshd.path("/opt/flow.yaml"), "name: f\nsteps: [{hosts: workers, run: 'echo $SUDO_USER >/run/jumped'}]");
  await sshd.exec(`cd /opt; "${process.execPath}" "${cliPath}" run flow.yaml -i inventory.yaml --yes`);
  expect(readFileSync(sshd.path("/run/jumped"), "utf8")).toBe(`${USERS.admin}\n`);
});

test("a jump host whose key is new or has changed is named, and nothing is recorded", async () => {
  const [config, known] = [`${sshd.dir}/jump`, `${sshd.dir}/jump-known`];
  writeFileSync(config, `UserKnownHostsFile ${known}\n${jumpConfig()}`);
  const inner = { name: "inner-1", address: "inner-1", vars: { ansible_ssh_common_args: `-F ${config}` } };
  const refusal = () => whoami(testPool().reader(inner)).catch((error) => error);
  expect(await refusal()).toMatchObject(unreachable(/the key of its jump host bastion is not known/));
  expect(existsSync(known)).toBe(false);
  writeFileSync(known, `[127.0.0.1]:${sshd.port} ${readFileSync(`${sshd.keyFile}.pub`, "utf8")}`);
  expect(await refusal()).toMatchObject(unreachable(/the key of its jump host bastion has changed.*jump-known:1/));
});

test("closing does not wait for the turns of hosts that are still queued for a handshake", async () => {
  let attempts = 0;
  const port = await listening(createServer(() => attempts++));
  const pool = testPool();
  // At eight turns a second, these would outlast the test.
  const hosts = Array.from({ length: 2000 }, (_, index) => hostOn(sshd, { ansible_port: port }, `h-${index}`));
  const asked = hosts.map((host) => whoami(pool.reader(host)).catch((error) => error.message));
  await until("the first handshakes", () => attempts >= 8);
  await pool.close(false);
  expect(new Set(await Promise.all(asked))).toEqual(new Set(["the run has ended"]));
});

test("a key comes from an agent, and with no key the refusal is named", async () => {
  const socket = `${sshd.dir}/agent`;
  const agent = startServer("ssh-agent", ["-D", "-a", socket]);
  onTestFinished(() => agent.stop());
  await agent.ready(() => existsSync(socket));
  vi.stubEnv("SSH_AUTH_SOCK", socket);
  const vars = { ansible_ssh_private_key_file: `${sshd.dir}/no-key` };
  await expect(whoami(remote(vars))).rejects.toMatchObject(unreachable(/Permission denied/));
  execFileSync("ssh-add", ["-q", sshd.keyFile]);
  expect(await whoami(remote(vars))).toBe("root");
});

test("a host has an IPv6 address, but never one that ssh would read as an option", async () => {
  expect(await whoami(remote({ ansible_host: "::1" }))).toBe("root");
  await expect(whoami(remote({ ansible_host: "-V" }))).rejects.toThrow("no usable address");
});

test("a dead host fails all its callers with one attempt", async () => {
  let attempts = 0;
  const port = await listening(createServer(() => attempts++));
  const shell = remote({ ansible_port: port, ansible_ssh_extra_args: "-o ConnectTimeout=1" });
  const failures = await Promise.all([1, 2, 3].map(() => whoami(shell).catch((error) => error)));
  expect(failures).toMatchObject(Array(3).fill(unreachable(/h-1.*timed out/)));
  expect(attempts).toBe(1);
});

test("S5: a peer that falls silent is noticed, and the probe is asked again on a new connection", async () => {
  const links = [];
  const relay = createServer((near) => {
    const far = connect(sshd.port, "127.0.0.1");
    near
      .on("error", () => {})
      .pipe(far.on("error", () => {}))
      .pipe(near);
    links.push(near, far);
  });
  const shell = remote({ ansible_port: await listening(relay), ansible_ssh_extra_args: "-o ServerAliveInterval=1" });
  onTestFinished(() => links.forEach((link) => link.destroy()));
  await whoami(shell);
  for (const link of links) link.unpipe().pause();
  expect(await whoami(shell)).toBe("root");
});

test("S5: a TCP connection is opened from the host, also after a drop, and a refusal is an error", async () => {
  const port = await listening(
    createServer((socket) => socket.once("data", (data) => socket.end(`got ${String(data)}`))),
  );
  const shell = remote();
  for (const word of ["one", "two"]) {
    const socket = await shell.connect("127.0.0.1", port, never);
    socket.write(word);
    expect(await text(socket)).toBe(`got ${word}`);
    await sshd.dropConnections();
  }
  await expect(shell.connect("127.0.0.1", await freePort(), never)).rejects.toMatchObject(unreachable(/no connection/));
  const socket = await shell.connect("127.0.0.1", port, never);
  socket.destroy();
  expect(await ask(shell, "echo clean")).toEqual({ exit: 0, stdout: "clean\n", stderr: "" });
});

test("what a peer sends just before it closes is all delivered, however late it is read", async () => {
  const port = await listening(createServer((socket) => socket.end("x".repeat(10_000))));
  const shell = remote();
  const socket = await shell.connect("127.0.0.1", port, never);
  await ask(shell, "sleep 0.3");
  expect(await text(socket)).toHaveLength(10_000);
});
