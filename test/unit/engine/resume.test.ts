import { appendFileSync, cpSync, readdirSync, rmSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { latch, rig } from "../../support/rig.ts";
import { workspace } from "../../support/workspace.ts";

test("resume replays results and decisions that a change rests on, and looks again at the rest", async () => {
  const r = rig(`
steps:
  - {id: mode, read: mode}
  - gate: early
  - {if: 'steps.mode.stdout == "blank"', each: "\${{ [steps.mode.stdout, 'x'] }}", do: "init \${{ item }}"}
  - gate: late
  - {id: health, read: health}
  - assert: steps.health.stdout == "good"
  - do: finish \${{ steps.mode.stdout }}`);
  Object.assign(r.values, { mode: "blank", health: "bad" });
  expect((await r.run()).status).toBe("failed");
  Object.assign(r.values, { mode: "live", health: "good" });
  r.log.length = 0;
  expect((await r.resume()).status).toBe("done");
  expect(r.log).toEqual(["gate late", "read health", "finish blank"]);
  await expect(r.resume()).rejects.toThrow("nothing to resume");
});

test("a change on another host or in a task beside it does not freeze a read", async () => {
  const r = rig(`
tasks:
  beside: {do: beside}
  check:
    hosts: workers
    keep_going: true
    steps:
      - {id: state, read: "\${{ host.name }}"}
      - assert: steps.state.stdout == ""
      - do: fix \${{ host.name }}`);
  r.values.h2 = "wrong";
  await r.run();
  r.values.h2 = "";
  r.log.length = 0;
  expect((await r.resume()).status).toBe("done");
  expect(r.log).toEqual(["read h2", "fix h2"]);
});

test("a gate before a change that failed is checked again", async () => {
  const r = rig("steps: [{gate: quorum}, {do: stop}]");
  r.failing.stop = 1;
  await r.run();
  await r.resume();
  expect(r.log).toEqual(["gate quorum", "gate quorum", "stop"]);
});

test("resume uses the workflow as it was, or on request a corrected one, whose new steps shift nothing", async () => {
  const r = rig("steps: [{do: one}, {do: two}, {do: three}]");
  r.failing.two = 2;
  await r.run();
  r.write("flow.yaml", "steps: [{do: zero}, {do: one}, {do: mended}, {do: three}]");
  expect((await r.resume()).status).toBe("failed");
  expect((await r.resume({ workflow: r.path("flow.yaml") })).status).toBe("done");
  expect(r.log).toEqual(["one", "zero", "mended", "three"]);
});

test("a copied state folder resumes elsewhere, with its workflow gone and a torn last line", async () => {
  const r = rig("params: {n: {type: int}}\nsteps: [{do: one}, {do: 'two ${{ params.n }}'}]");
  r.failing["two 7"] = 1;
  await r.run({ set: { n: "7" } });
  const other = workspace();
  cpSync(r.folder, other.folder, { recursive: true });
  for (const gone of [r.path("flow.yaml"), r.path("inventory.yaml"), other.path("flow.yaml")]) rmSync(gone);
  const journal = `.keelhaul/runs/${r.lastRun()}/journal.jsonl`;
  appendFileSync(other.path(journal), '{"type":"inte');
  expect((await r.resume({ inventory: undefined, stateDir: other.path(".keelhaul") })).status).toBe("done");
  expect(r.log).toEqual(["one", "two 7"]);
  expect(
    other
      .lines(journal)
      .map((line) => JSON.parse(line))
      .at(-1).status,
  ).toBe("done");
});

test("--skip goes on without a host", async () => {
  const r = rig('steps: [{hosts: workers, parallel: 1, do: "${{ host.name }}"}]');
  r.failing.h2 = 9;
  await r.run();
  expect((await r.resume({ skip: ["h2"] })).status).toBe("done");
  expect(r.log).toEqual(["h1", "h3"]);
});

test("U2: a live owner blocks a resume", async () => {
  const r = rig("steps: [{do: slow}]");
  const [began, release] = [latch(), latch()];
  r.during.slow = () => (began.open(), release.opened);
  const running = r.run();
  await began.opened;
  await expect(r.resume()).rejects.toThrow(/is still going, as process \d+/);
  release.open();
  expect((await running).status).toBe("done");
});

test("a damaged journal, or one of another format, is refused by name", async () => {
  const r = rig("steps: [{do: x}]");
  r.failing.x = 1;
  await r.run();
  const [file, whole] = [`.keelhaul/runs/${r.lastRun()}/journal.jsonl`, r.journal()];
  r.write(file, whole.replace('"format":1', '"format":2'));
  await expect(r.resume()).rejects.toThrow("has format 2, and this keelhaul reads format 1");
  r.write(file, whole.replace('{"type":"task-started', "#"));
  await expect(r.resume()).rejects.toThrow(/journal.jsonl:3: this record is damaged/);
});

test("secrets reach no file or event, and resume gets them again", async () => {
  const r = rig(`
params: {password: {type: string, secret: true}}
steps:
  - {id: token, secret: true, read: token}
  - defer: {do: "log out \${{ params.password }}"}
  - do: "join \${{ toBase64(params.password) }} \${{ fromJson(steps.token.stdout).id }}"
  - {do: prints, prints: "token abcdef.0123456789abcdef"}
  - do: "use \${{ fromJson(steps.token.stdout).id }}"
outputs: {leak: "\${{ params.password }}"}`);
  const set = { password: "hunter2-hunter2" };
  r.values.token = '{"id": "first-token"}';
  Object.assign(r.failing, { "use first-token": 1, "log out hunter2-hunter2": 2 });
  await r.run({ set });
  await expect(r.resume()).rejects.toThrow("password");
  expect((await r.undo()).leftovers[0].why).toMatch(/needs a secret/);
  expect((await r.undo({ set })).leftovers).toEqual([]);
  expect(r.log.at(-1)).toBe("log out hunter2-hunter2");
  r.values.token = '{"id": "second-token"}';
  const end = await r.resume({ set });
  expect(r.log).toContain("use second-token");

  const folder = `.keelhaul/runs/${r.lastRun()}`;
  const files = readdirSync(r.path(folder)).map((name) => `${folder}/${name}`);
  const everything = JSON.stringify([r.events, end, await r.plan({ set }), files.map(r.read)]);
  expect(everything).not.toMatch(/hunter2|aHVudGVy|first-token|second-token|0123456789abcdef/);
  expect(files.map((file) => statSync(r.path(file)).mode & 0o777)).toEqual(files.map(() => 0o600));
});

test("a secret step is run again only if the resume needs it", async () => {
  const r = rig(`
steps:
  - {id: used, secret: true, do: mint used, prints: used-value}
  - {id: spent, secret: true, do: mint spent, prints: spent-value}
  - do: \${{ steps.spent.stdout }}
  - do: \${{ steps.used.stdout }}`);
  r.failing["used-value"] = 1;
  await r.run();
  r.log.length = 0;
  await r.resume();
  expect(r.log).toEqual(["mint used", "used-value"]);
});

test("passing a secret step's output on, through `outputs` and `with`, is no need to run it again", async () => {
  const files = {
    "mint.yaml": `
params: {what: {type: string}}
steps: [{id: it, secret: true, do: "mint \${{ params.what }}", prints: "\${{ params.what }}-value"}]
outputs: {value: "\${{ steps.it.stdout }}"}`,
    "use.yaml": `
params: {value: {type: string}, then: {type: string}}
steps: [{do: "use \${{ params.value }}"}, {do: "\${{ params.then }}"}]`,
  };
  const r = rig(
    `
steps:
  - {id: one, uses: ./mint.yaml, with: {what: first}}
  - {id: two, uses: ./mint.yaml, with: {what: second}}
  - {uses: ./use.yaml, with: {value: "\${{ steps.one.outputs.value }}", then: middle}}
  - {uses: ./use.yaml, with: {value: "\${{ steps.two.outputs.value }}", then: last}}`,
    { files },
  );
  r.failing.middle = 1;
  await r.run();
  r.log.length = 0;
  expect((await r.resume()).status).toBe("done");
  expect(r.log).toEqual(["middle", "mint second", "use second-value", "last"]);
  expect(r.journal()).not.toMatch(/(first|second)-value/);
});
