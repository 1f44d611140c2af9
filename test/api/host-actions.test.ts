import { createHash, randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { onHost } from "../support/hosts.ts";
import { until } from "../support/processes.ts";
import { startSshd, USERS } from "../support/sshd.ts";

let sshd;
beforeAll(async () => {
  sshd = await startSshd();
});
afterAll(() => sshd?.stop());

const content = (path) => readFileSync(sshd.path(path), "utf8");

test("run and probe pass values in and results on, and `unless` makes a second run change nothing", async () => {
  const { run, plan } = onHost(
    sshd,
    `- run: cat >>/opt/once; echo "$A $B" >>/opt/once
  unless: test -e /opt/once
  env: {A: 1.30, B: "$(id)"}
  stdin: "in "
  disrupts: {kind: restart, target: example}
- {id: pairs, probe: "echo a=b=c; echo noise; exit 4", parse: pairs}
- {id: json, probe: "echo '{\\"n\\": [1]}'", parse: json}
- assert: steps.pairs.exit == 4 && steps.pairs.outputs.a == "b=c" && steps.json.outputs.n[0] == 1`,
  );
  expect(await plan()).toMatchObject({ code: 3, output: expect.stringMatching(/restart.*example/i) });
  expect(await run()).toMatchObject({ code: 0 });
  expect(await plan()).toMatchObject({ code: 0 });
  expect(content("/opt/once")).toBe("in 1.30 $(id)\n");
});

test.each([
  ["- run: echo why >&2; exit 9", /exited with 9[^]*why/],
  ["- {probe: echo why; false, check: true}", /exited with 1[^]*why/],
  ["- {probe: echo why, parse: json}", /not JSON/],
  ["- {probe: yes a=b | head -c 17M, parse: pairs}", /more than the limit of 16 MiB/],
  ["- {run: echo $((6 * 7)); sleep 300, timeout: 2s}", /timed out[^]*42/],
  ["- file: {path: /etc/ssl, content: x}", /is a folder, not a file/],
  ["- file: {path: /etc/ssl, absent: true}", /add `directory: true`/],
  ["- file: {path: /opt/, absent: true, directory: true}", /never removed/],
  ["- file: {path: /opt/f, content: x, owner: no-such-user}", /cannot write \/opt\/f.*no-such-user/],
  ["- fetch: {path: /opt/none, to: x}", /no such file/],
])("%s fails and says why", async (steps, why) => {
  expect(await onHost(sshd, steps).run()).toMatchObject({ code: 1, output: expect.stringMatching(why) });
  expect(await sshd.exec("ls -A /opt")).not.toContain(".keelhaul");
});

test("U5: a secret step's output does not stay on the host, even when the run fails", async () => {
  const { run } = onHost(sshd, "- {run: echo token-$((6 * 7)), secret: true}\n- run: 'false'");
  expect((await run()).code).toBe(1);
  expect(await sshd.exec("grep -r token-42 /var/lib/keelhaul || :")).toBe("");
});

test("S5: a command lost with its host stops the resume, unless `unless` can tell", async () => {
  for (const [name, unless, code] of [
    ["blind", "", 1],
    ["probed", ", unless: test -e /run/probed", 0],
  ]) {
    const space = onHost(sshd, `- {run: "echo $$ >>/run/${name}; sleep 300"${unless}}`);
    const { child, ended } = space.start(["run", "flow.yaml", "-i", "inventory.yaml", "--yes"]);
    const group = await until("the command", () => sshd.exec(`cat /run/${name} 2>/dev/null || :`));
    child.kill("SIGKILL");
    await ended;
    process.kill(-Number(group), "SIGKILL");
    expect(await space.keelhaul(["resume", "-i", "inventory.yaml", "--yes"])).toMatchObject({ code });
    expect(content(`/run/${name}`)).toBe(group);
  }
});

test("file writes content, templates, sources and folders, and then has nothing to do", async () => {
  const [small, large] = [Buffer.from("a\r\n\0\xff", "latin1"), randomBytes(3e6)];
  await sshd.exec(`mkdir -p /opt/files/old/deep; cd /opt/files; echo old >kept; chown ${USERS.plain}: kept; chmod 604 kept
    ln -s kept link; ln -s kept stale; echo same >mode`);
  const { run, plan } = onHost(
    sshd,
    `- file: {path: /opt/files/link, content: "new\\n"}
- file: {path: "/opt/files/a b/é", template: t.txt, mode: 0640, owner: "${USERS.admin}:61001"}
- file: {path: /opt/files/small, source: small.bin}
- file: {path: /opt/files/large, source: large.bin}
- file: {path: /opt/files/empty, content: ""}
- file: {path: /opt/files/mode, content: "same\\n", mode: 755}
- file: {path: /opt/files/folder/, directory: true, mode: "0700"}
- file: {path: /opt/files/stale, absent: true}
- file: {path: /opt/files/old, absent: true, directory: true}`,
    { "t.txt": "I am ${{ host.name }}\r\n", "small.bin": small, "large.bin": large },
  );
  const before = await sshd.exec("ls -lAR /opt/files");
  expect(await plan()).toMatchObject({ code: 3, output: expect.stringMatching(/-old\n.*\+new[^]*mode 0644 to 0755/) });
  expect(await sshd.exec("ls -lAR /opt/files")).toBe(before);
  expect(await run()).toMatchObject({ code: 0 });
  expect(
    (await sshd.exec("cd /opt/files; ls -A | xargs; stat -c '%a %U' kept a*/* small mode folder")).split("\n"),
  ).toEqual([
    "a b empty folder kept large link mode small",
    `604 ${USERS.plain}`,
    `640 ${USERS.admin}`,
    "644 root",
    "755 root",
    "700 root",
    "",
  ]);
  expect([content("/opt/files/kept"), content("/opt/files/a b/é")]).toEqual(["new\n", "I am h\n"]);
  expect(readFileSync(sshd.path("/opt/files/small"))).toEqual(small);
  expect(readFileSync(sshd.path("/opt/files/large")).equals(large)).toBe(true);
  expect(await plan()).toMatchObject({ code: 0 });
});

test("what not everyone may read, or is sensitive, is in no plan, output or journal", async () => {
  await sshd.exec(`mkdir -m 700 /opt/closed; cd /opt
    for file in closed/in private gone open; do echo old-secret >$file; done; chmod 600 private gone`);
  const { run, plan, folder } = onHost(
    sshd,
    `- file: {path: /opt/closed/in, content: x}
- file: {path: /opt/private, content: x}
- file: {path: /opt/gone, absent: true}
- file: {path: /opt/open, source: new.txt, sensitive: true}`,
    { "new.txt": "new-secret" },
  );
  const [planned, ran] = [await plan(), await run()];
  expect([planned.code, ran.code]).toEqual([3, 0]);
  const kept = await sshd.exec(`find "${folder}/.keelhaul" -type f -exec cat {} +`);
  expect(planned.output + ran.output + kept).not.toMatch(/(old|new)-secret/);
});

test("fetch brings a file to this machine, for its owner alone", async () => {
  await sshd.exec("head -c 5M /dev/urandom >/opt/snapshot; chmod 600 /opt/snapshot");
  const { run, plan, path } = onHost(sshd, "- fetch: {path: /opt/snapshot, to: out/copy}");
  expect([(await run()).code, (await plan()).code]).toEqual([0, 0]);
  const digest = createHash("sha256")
    .update(readFileSync(path("out/copy")))
    .digest("hex");
  expect(await sshd.exec("sha256sum /opt/snapshot")).toContain(digest);
  expect(statSync(path("out/copy")).mode & 0o777).toBe(0o600);
});

test("a fetch that was killed leaves no part of the file once it is resumed", async () => {
  await sshd.exec("truncate -s 500M /opt/large");
  const { start, keelhaul, path } = onHost(sshd, "- fetch: {path: /opt/large, to: out/copy}");
  const saved = () => (existsSync(path("out")) ? readdirSync(path("out")) : []);
  const { child, ended } = start(["run", "flow.yaml", "-i", "inventory.yaml", "--yes"]);
  await until("the first bytes", () => saved().length > 0, 30_000, 5);
  child.kill("SIGKILL");
  await ended;
  expect(saved()).toEqual([expect.stringMatching(/^\.keelhaul-/)]);
  await sshd.exec("echo small >/opt/large");
  expect(await keelhaul(["resume", "--yes"])).toMatchObject({ code: 0 });
  expect(saved()).toEqual(["copy"]);
});
