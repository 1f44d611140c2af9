import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { attempt, until } from "../support/processes.ts";
import { cliPath, workspace } from "../support/workspace.ts";

const HELD = `
tasks:
  work:
    hosts: localhost
    steps:
      - defer: {run: 'echo undo >> "$HERE/log"; while [ -e "$HERE/slow-undo" ]; do sleep 0.05; done'}
      - run: 'echo start >> "$HERE/log"; until [ -e "$HERE/go" ]; do sleep 0.05; done; echo end >> "$HERE/log"'
      - run: echo next >> "$HERE/log"`;

async function held(files = {}) {
  const space = workspace({ "flow.yaml": HELD, ...files });
  const running = space.start(["run", "flow.yaml", "--yes"]);
  await until("the command to start", () => space.lines("log").includes("start"));
  return { ...space, ...running };
}

test.each(["SIGINT", "SIGTERM", "SIGHUP"] as const)(
  "%s ends the command, runs the undo and exits 130",
  async (signal) => {
    const run = await held();
    run.child.kill(signal);
    const { code, output } = await run.ended;
    expect({ code, log: run.lines("log") }).toEqual({ code: 130, log: ["start", "undo"] });
    expect(output).toContain("keelhaul resume");
  },
);

test("a second Ctrl-C leaves at once, and says how to finish", async () => {
  const run = await held({ "slow-undo": "" });
  run.child.kill("SIGINT");
  await until("the undo to start", () => run.lines("log").includes("undo"));
  run.child.kill("SIGINT");
  expect(await run.ended).toMatchObject({ code: 130, stderr: expect.stringContaining("keelhaul undo") });
  execFileSync("rm", [run.path("slow-undo")]);
  expect((await run.keelhaul(["undo"])).code).toBe(0);
  expect(run.lines("log")).toEqual(["start", "undo"]);
});

test("U2: after kill -9 every command shows what is owed, and resume attaches to the running command", async () => {
  const run = await held();
  expect(await run.keelhaul(["resume"])).toMatchObject({ code: 4, stderr: expect.stringContaining("is still going") });
  run.child.kill("SIGKILL");
  await run.ended;
  for (const command of [["list"], ["runs"], ["validate", "flow.yaml"], ["plan", "flow.yaml"]]) {
    expect((await run.keelhaul(command)).output).toMatch(/Still owed[^]*echo undo/);
  }
  expect(JSON.parse((await run.keelhaul(["runs", "-o", "json"])).stdout)).toMatchObject([{ status: "killed" }]);
  const resumed = run.start(["resume", "-o", "json"]);
  await until("the resume to reach the command", () => resumed.seen.stdout.includes("step-started"));
  run.write("go", "");
  expect((await resumed.ended).code).toBe(0);
  expect(run.lines("log")).toEqual(["start", "end", "next", "undo"]);
  expect((await run.keelhaul(["runs"])).output).not.toContain("owed");
});

test.each([[["undo"]], [["run", "other.yaml", "--yes"]]])(
  "after kill -9, %j puts nothing back until the command that was left running has ended",
  async (command) => {
    const run = await held({ "other.yaml": "steps: [{note: only reads}]" });
    run.child.kill("SIGKILL");
    await run.ended;
    const next = run.start(command);
    await until("it to wait", () => next.seen.stdout.includes("is still running on localhost"));
    run.write("go", "");
    expect((await next.ended).code).toBe(0);
    expect(run.lines("log")).toEqual(["start", "end", "undo"]);
  },
);

test("with no terminal, approve parks with exit 5, and a run without --yes is refused", async () => {
  const space = workspace({
    "flow.yaml": "steps: [{approve: Sure?}, {hosts: localhost, run: 'touch \"$HERE/done\"'}]",
  });
  expect((await space.keelhaul(["run", "flow.yaml"])).code).toBe(4);
  expect(await space.keelhaul(["run", "flow.yaml", "--yes"])).toMatchObject({
    code: 5,
    stdout: expect.stringContaining("--approve"),
  });
  expect(existsSync(space.path("done"))).toBe(false);
  expect((await space.keelhaul(["resume", "--approve"])).code).toBe(0);
  expect(existsSync(space.path("done"))).toBe(true);
});

test("a full disk stops the run before its next change, and the undo still runs", async () => {
  const space = workspace({
    "state/.keep": "",
    "flow.yaml": `
steps:
  - hosts: localhost
    steps:
      - defer: {run: 'echo undo >> "$HERE/log"'}
      - run: 'cat /dev/zero > "$HERE/state/filler" || head -c 9000 /dev/zero | tr "\\0" x'
      - run: echo never >> "$HERE/log"`,
  });
  const script =
    'mount -t tmpfs -o size=1m tmpfs state; "$0" "$1" run flow.yaml --yes --state-dir state || echo "exit $?"; "$0" "$1" runs --state-dir state';
  const options = { cwd: space.folder, env: { ...process.env, HERE: space.folder } };
  const { stdout } = await attempt("unshare", ["--mount", "sh", "-ec", script, process.execPath, cliPath], options);
  expect(stdout).toMatch(/cannot be written: ENOSPC[^]*exit 1[^]*failed/);
  expect(space.lines("log")).toEqual(["undo"]);
});

test("what a secret undo prints as it fails is not shown or kept", async () => {
  const space = workspace({
    "flow.yaml": "steps: [{hosts: localhost, defer: {secret: true, run: 'echo minted-$((6 * 7)); exit 1'}}]",
  });
  const { code, output } = await space.keelhaul(["run", "flow.yaml", "--yes"]);
  expect([code, output]).toEqual([1, expect.stringContaining("exited with 1")]);
  expect(output + space.read(space.journal())).not.toContain("minted-42");
});

test.runIf(process.getuid?.() === 0)("a user id that has no name can run", async () => {
  const space = workspace({ "flow.yaml": "steps: [{note: hello}]" });
  const nameless = ["--user", "--map-user=54321", process.execPath, cliPath, "run", "flow.yaml", "--yes"];
  const { stdout, stderr } = await attempt("unshare", nameless, {
    cwd: space.folder,
    env: { ...process.env, SUDO_USER: undefined },
  });
  expect(stdout + stderr).toContain("by uid 54321");
});
