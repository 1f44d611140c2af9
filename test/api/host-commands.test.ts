import { createHash, randomBytes, randomUUID } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { StepFailed } from "../../src/errors.ts";
import { limits } from "../../src/source/limits.ts";
import { ask, hostOn, localHost, never, testPool } from "../support/hosts.ts";
import { until } from "../support/processes.ts";
import { startSshd, USERS } from "../support/sshd.ts";

let sshd, bashSshd;
beforeAll(async () => {
  [sshd, bashSshd] = await Promise.all([startSshd(), startSshd()]);
  await bashSshd.exec("ln -sf bash /usr/bin/sh; echo 'Defaults use_pty' >>/etc/sudoers");
});
afterAll(() => Promise.all([sshd?.stop(), bashSshd?.stop()]));

const remote = (vars = {}, options = {}) => testPool(options).writer(hostOn(sshd, vars));
const scratch = () => `${sshd.dir}/${randomUUID()}`;
const written = (file) => until(file, () => existsSync(file) && readFileSync(file, "utf8"));
const isRunning = (pid) => existsSync(`/proc/${pid}`) && !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

describe.each([
  ["over SSH", (options?) => remote({}, options)],
  [
    "where sh is bash and sudo has requiretty",
    (options?) => testPool(options).writer(hostOn(bashSshd, { ansible_user: USERS.requiretty })),
  ],
  ["on this machine", (options?) => testPool(options).writer(localHost())],
])("%s", (_, open) => {
  const both = (shell) => [(command) => shell.probe(command), (command) => shell.runOnce(randomUUID(), command)];

  test("a command stops at its first failure, and its streams and status come back apart", async () => {
    for (const run of both(open())) {
      const script = "printf out; echo err >&2; sh -c 'exit 7'; echo never";
      expect(await run({ script, signal: never })).toEqual({ exit: 7, stdout: "out", stderr: "err\n" });
      expect((await run({ script: "if ' then", signal: never })).exit).toBe(2);
      expect(await run({ script: "cat; echo $#", signal: never })).toEqual({ exit: 0, stdout: "0\n", stderr: "" });
    }
  });

  test("any value and any input arrive as they are", async () => {
    const text = fc.string({ unit: fc.constantFrom(...Array.from("'\"\\$`%-\n\r\t ;é\u0081😀a(")) });
    for (const run of both(open())) {
      const property = fc.asyncProperty(text, fc.uint8Array(), async (value, stdin) => {
        const script = 'printf %s "$VALUE"; sha256sum >&2';
        const result = await run({ script, env: { VALUE: value }, stdin, signal: never });
        expect(result).toEqual({ exit: 0, stdout: value, stderr: `${sha256(stdin)}  -\n` });
      });
      await fc.assert(property, { seed: 1, numRuns: 25 });
    }
  });

  test("a timeout ends the whole process group, even one that ignores TERM", async () => {
    for (const run of both(open())) {
      const [FILE, deadline] = [scratch(), new AbortController()];
      const script = `echo begun; (trap '' TERM HUP; exec sleep 300 >/dev/null 2>&1) & echo $! >"$FILE"; wait`;
      const running = run({ script, env: { FILE }, signal: deadline.signal }).catch((error) => error);
      const pid = Number(await written(FILE));
      deadline.abort(new StepFailed("timed out", { reason: "timeout" }));
      expect((await running).detail.reason).toBe("timeout");
      await until("the grandchild to end", () => !isRunning(pid), 10_000);
    }
  });

  test("a command runs once for its key, and another process of the run gets its result", async () => {
    const [runId, FILE] = [randomUUID(), scratch()];
    const command = { script: 'echo x >>"$FILE"; echo done; exit 3', env: { FILE }, signal: never };
    const [first, second] = [open({ runId }), open({ runId })];
    const results = await Promise.all([first.runOnce("k", command), second.runOnce("k", command)]);
    results.push(await second.attach("k", never));
    expect(results).toEqual(Array(3).fill({ exit: 3, stdout: "done\n", stderr: "" }));
    expect(readFileSync(FILE, "utf8")).toBe("x\n");
    expect(await second.attach("other", never)).toBe("never-started");
    expect((await first.runOnce("other", command)).exit).toBe(3);
  });

  test("a long command does not hold up others", async () => {
    const [shell, FILE] = [open(), scratch()];
    const long = ask(shell, 'until [ -e "$FILE" ]; do sleep 0.05; done', { env: { FILE } });
    await ask(shell, ':>"$FILE"', { env: { FILE } });
    expect((await long).exit).toBe(0);
  });

  test("files travel byte for byte, small or streamed, and keep their mode", async () => {
    const [shell, path] = [open(), `${scratch()}/a b/-é`];
    expect(await shell.read(path, never)).toBeUndefined();
    await expect(buffer(shell.readStream(path, never))).rejects.toThrow("no such file");
    await shell.write(path, "", { mode: "0640", signal: never });
    for (const bytes of [randomBytes(5000), randomBytes(20_000_000)]) {
      await shell.write(path, bytes, { signal: never });
      expect(sha256(readFileSync(path))).toBe(sha256(bytes));
      expect(sha256(await shell.read(path, never))).toBe(sha256(bytes));
      expect(sha256(await buffer(shell.readStream(path, never)))).toBe(sha256(bytes));
    }
    expect(statSync(path).mode & 0o777).toBe(0o640);
  });

  test("a stream that breaks leaves the old file and nothing else", async () => {
    const [shell, folder] = [open(), scratch()];
    await shell.write(`${folder}/f`, "old", { signal: never });
    async function* broken() {
      yield "part";
      throw new Error("source broke");
    }
    await expect(shell.write(`${folder}/f`, Readable.from(broken()), { signal: never })).rejects.toThrow(
      "source broke",
    );
    expect((await ask(shell, `cd ${folder}; ls -A; cat f`)).stdout).toBe("f\nold");
    await expect(shell.write(folder, randomBytes(3e6), { signal: never })).rejects.toThrow("not a regular file");
  });
});

test("S4: a greeting reaches neither output nor files", async () => {
  const [shell, bytes] = [remote({ ansible_user: USERS.greeting }), randomBytes(400_000)];
  expect(await ask(shell, "printf a")).toEqual({ exit: 0, stdout: "a", stderr: "" });
  await shell.write("/etc/s4", bytes, { signal: never });
  expect(sha256(await shell.read("/etc/s4", never))).toBe(sha256(bytes));
});

test("S5: a command goes on through a dropped connection, and is not run again", async () => {
  const FILE = scratch();
  const script = 'echo x >>"$FILE"; until [ -e "$FILE.go" ]; do sleep 0.05; done; echo done';
  const running = remote().runOnce("k", { script, env: { FILE }, signal: never });
  await written(FILE);
  await sshd.restart();
  await sshd.exec(`touch ${FILE}.go`);
  expect(await running).toEqual({ exit: 0, stdout: "done\n", stderr: "" });
  expect(readFileSync(FILE, "utf8")).toBe("x\n");
});

test("S5: a command that dies with its host has an unknown outcome", async () => {
  const [shell, FILE] = [remote(), scratch()];
  const running = shell.runOnce("k", { script: 'echo $$ >"$FILE"; sleep 300', env: { FILE }, signal: never });
  const failure = running.catch((error) => error);
  const group = Number(await written(FILE));
  await sshd.kill();
  process.kill(-group, "SIGKILL");
  await sshd.start();
  expect((await failure).detail.reason).toBe("unknown-outcome");
  expect(await shell.attach("k", never)).toBe("lost");
});

test("a command that timed out shows its last output", async () => {
  const [FILE, deadline] = [scratch(), new AbortController()];
  const script = 'echo so far; echo x >"$FILE"; sleep 300';
  const running = remote().runOnce("k", { script, env: { FILE }, signal: deadline.signal });
  await written(FILE);
  deadline.abort(new StepFailed("timed out", { reason: "timeout" }));
  await expect(running).rejects.toMatchObject({ detail: { reason: "timeout", output: "so far" } });
});

test("U5: values are in no command line or file, secret output goes once read, and a finished run leaves nothing", async () => {
  const [runId, TOKEN] = [randomUUID(), randomUUID()];
  const pool = testPool({ runId });
  const shell = pool.writer(hostOn(sshd));
  // The command's own line of parents, up to its sshd.
  const script = `echo "$TOKEN"; cat /var/lib/keelhaul/runs/${runId}/${"?".repeat(32)} >&2
    read -r pid _ </proc/self/stat
    until grep -q sshd /proc/$pid/comm; do cat /proc/$pid/cmdline >&2; read -r _ _ _ pid _ </proc/$pid/stat; done`;
  const { stdout, stderr } = await shell.runOnce("k", { script, env: { TOKEN }, secret: true, signal: never });
  expect(stdout).toBe(`${TOKEN}\n`);
  expect(stderr).toMatch(/started[^]*sudo/);
  expect(stderr).not.toContain(TOKEN);
  expect(await sshd.exec(`ls /var/lib/keelhaul/runs/${runId}`)).toBe("");
  await pool.close(true);
  expect(existsSync(sshd.path(`/var/lib/keelhaul/runs/${runId}`))).toBe(false);
});

test("a gigabyte of output fills neither our memory nor the host's disk", async () => {
  const runId = randomUUID();
  const [shell, local] = [remote({}, { runId }), testPool().reader(localHost())];
  const command = { script: "head -c 1G /dev/zero; printf end", signal: never };
  const before = process.memoryUsage.rss();
  for (const { stdout, truncated } of [await local.probe(command), await shell.runOnce("k", command)]) {
    expect([truncated, stdout.length, stdout.slice(-3)]).toEqual([true, limits.keptOutputBytes, "end"]);
  }
  expect(process.memoryUsage.rss() - before).toBeLessThan(400e6);
  expect(parseInt(await sshd.exec(`du -sm /var/lib/keelhaul/runs/${runId}`))).toBeLessThan(20);
});

test("what a probe leaves running cannot print into the next", async () => {
  const shell = remote();
  await ask(shell, "(sleep 0.1; echo late) &");
  expect((await ask(shell, "sleep 0.3; echo own")).stdout).toBe("own\n");
});

test("facts name the node as its kubelet does", async () => {
  expect(await remote().facts(never)).toMatchObject({ os: expect.stringMatching(/\w/), cpus: expect.any(Number) });
  await sshd.exec(`mkdir -p /var/lib/kubelet/pki; cd /var/lib/kubelet
    echo 'KUBELET_KUBEADM_ARGS="--hostname-override=Flagged.test --v=2"' >kubeadm-flags.env`);
  expect((await remote().facts(never)).node).toBe("flagged.test");
  await sshd.exec(`openssl req -x509 -newkey ed25519 -nodes -subj /O=system:nodes/CN=system:node:certified \
    -keyout - 2>/dev/null >/var/lib/kubelet/pki/kubelet-client-current.pem`);
  expect((await remote().facts(never)).node).toBe("certified");
});

test("only localhost gets the local environment, and PATH has the sbin folders", async () => {
  const options = { localEnvironment: async () => ({ KUBECONFIG: "ours" }) };
  expect((await ask(testPool(options).reader(localHost()), "echo $KUBECONFIG")).stdout).toBe("ours\n");
  const { stdout } = await ask(remote({ ansible_become: "no" }, options), 'echo "$KUBECONFIG:$PATH:"');
  expect(stdout).toMatch(/^:.*:\/usr\/sbin:/);
});
