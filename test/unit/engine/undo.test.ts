import { expect, test } from "vitest";
import { rig, untilAborted } from "../../support/rig.ts";

const EVERY_KIND = `
steps:
  - steps:
      - defer: {do: always}
      - {defer: {do: success}, when: success}
      - defer: {do: failure, when: failure}
      - {defer: {do: later}, when: later}
      - do: work
  - do: next`;

test("after success: newest first, without the rollback, and later is kept", async () => {
  const r = rig(EVERY_KIND);
  expect(await r.run()).toMatchObject({ status: "done", leftovers: [{ title: "do later", state: "kept" }] });
  expect(r.log).toEqual(["work", "success", "always", "next"]);
});

test("after a failure: the rollback runs, success is kept, and a resume starts the block again", async () => {
  const r = rig(EVERY_KIND);
  r.failing.work = 1;
  const { leftovers } = await r.run();
  expect(r.log).toEqual(["failure", "always"]);
  expect(leftovers).toMatchObject([{ title: "do success", state: "kept" }, { title: "do later" }]);
  r.log.length = 0;
  expect((await r.resume()).status).toBe("done");
  expect(r.log).toEqual(["work", "success", "always", "success", "next"]);
  expect(r.events.find(({ type }) => type === "note").text).toMatch(/starts again/);
});

test("an interruption ends the change and runs the undos", async () => {
  const r = rig(EVERY_KIND);
  const ctrlC = new AbortController();
  r.during.work = (context) => (ctrlC.abort(), untilAborted(context));
  expect((await r.run({ signal: ctrlC.signal })).status).toBe("interrupted");
  expect(r.log).toEqual(["failure", "always"]);
});

test("an undo that fails stays owed, the rest still run, and undo settles it", async () => {
  const r = rig("steps: [{defer: {do: first}}, {defer: {do: second}}, {do: work}]");
  r.failing.second = 2;
  expect(await r.run()).toMatchObject({ status: "failed", leftovers: [{ state: "owed", why: "second failed" }] });
  expect(r.log).toEqual(["work", "first"]);
  expect(await r.undo()).toMatchObject({ status: "done", leftovers: [] });
  expect(r.log).toEqual(["work", "first", "second"]);
  expect((await r.resume()).status).toBe("done");
  expect(r.log).toEqual(["work", "first", "second"]);
});

test("a rollout does not go on past a host that could not be put back", async () => {
  const r = rig(
    'steps: [{hosts: workers, parallel: 1, steps: [{defer: {do: "start ${{ host.name }}"}}, {do: "stop ${{ host.name }}"}]}]',
  );
  r.failing["start h1"] = 2;
  expect((await r.run()).failures).toMatchObject([{ host: "h1", title: "undo: do start h1" }]);
  expect((await r.resume()).status).toBe("done");
  expect(r.log).toEqual(["stop h1", "start h1", "stop h2", "start h2", "stop h3", "start h3"]);
});

test("the next run settles what an earlier one owes, first, and in that run's journal", async () => {
  const r = rig("steps: [{defer: {do: restore}}, {do: work}]", { files: { "other.yaml": "steps: [{do: other}]" } });
  r.failing.restore = 2;
  await r.run();
  const other = { workflow: r.path("other.yaml") };
  expect((await r.plan(other)).leftovers).toMatchObject([{ title: "do restore", state: "owed" }]);
  await r.run(other);
  await r.run(other);
  expect(r.log).toEqual(["work", "restore", "other", "other"]);
});

test("a run with another inventory leaves those undos alone", async () => {
  const files = { "other.yaml": "steps: [{do: other}]", "staging.yaml": "workers: {hosts: {h1: }}" };
  const r = rig("steps: [{defer: {do: restore}}]", { files });
  r.failing.restore = 2;
  await r.run();
  await r.run({ workflow: r.path("other.yaml"), inventory: r.path("staging.yaml") });
  expect(r.log).toEqual(["other"]);
});

test("settle: later runs what an earlier workflow left for it, once", async () => {
  const files = { "start.yaml": "steps: [{do: boot}, {settle: later}]" };
  const r = rig("steps: [{defer: {do: uncordon}, when: later}, {do: halt}]", { files });
  await r.run();
  for (let times = 0; times < 2; times++) await r.run({ workflow: r.path("start.yaml") });
  expect(r.log).toEqual(["halt", "boot", "uncordon", "boot"]);
});

test("a deferred block is resolved when it is met, and runs as written", async () => {
  const r = rig(`
params: {word: {type: string, default: hello}}
steps:
  - {id: before, read: state}
  - defer:
      steps:
        - {hosts: "workers:!h2", do: "\${{ host.name }} \${{ steps.before.stdout }}"}
        - {if: "false", do: never}
        - {assert: 'params.word == "hello" && steps.before.stdout == "old"'}
        - {do: last, retries: 1}
  - do: work`);
  r.values.state = "old";
  r.failing.last = 1;
  expect((await r.run()).status).toBe("done");
  expect(r.log).toEqual(["read state", "work", "h1 old", "h3 old", "last"]);
});

test("approve parks with the undos in place, --yes aside, and resume --approve answers only that question", async () => {
  const r = rig("steps: [{defer: {do: unsilence}}, {do: one}, {approve: More?}, {do: two}, {approve: Rest?}]");
  expect(await r.run()).toMatchObject({ status: "parked", approvals: ["More?"], leftovers: [{ state: "kept" }] });
  expect((await r.resume()).status).toBe("parked");
  expect(await r.resume({ approve: true })).toMatchObject({ status: "parked", approvals: ["Rest?"] });
  expect((await r.resume({ ask: async () => true })).status).toBe("done");
  expect(r.log).toEqual(["one", "two", "unsilence"]);
  expect(r.journal()).toMatch(/\?approved","value":"\w/);
});

test("a no to an approval is a refusal, and the undos run", async () => {
  const r = rig("steps: [{defer: {do: unsilence}}, {approve: More?}, {do: never}]");
  expect((await r.run({ ask: async () => false })).status).toBe("refused");
  expect(r.log).toEqual(["unsilence"]);
});
