import { expect, test } from "vitest";
import { latch, rig, untilAborted } from "../../support/rig.ts";

test("needs is a barrier, and tasks with no path between them run side by side", async () => {
  const r = rig(`
tasks:
  last: {needs: [a, b], do: last}
  a: {hosts: workers, do: "a \${{ host.name }}"}
  b: {do: b}`);
  const bBegan = latch();
  r.during["a h2"] = () => bBegan.opened;
  r.during.b = bBegan.open;
  expect((await r.run()).status).toBe("done");
  expect(r.log).toHaveLength(5);
  expect(r.log.at(-1)).toBe("last");
});

test.each([
  [1, 1],
  ["50%", 3],
  ["10%", 1],
  [99, 6],
])("parallel: %s lets %i of six hosts in at once", async (parallel, expected) => {
  const r = rig(`steps: [{hosts: workers, parallel: ${parallel}, steps: [{do: in}, {do: out}]}]`, { hosts: 6 });
  let inside = 0;
  let most = 0;
  r.during.in = () => (most = Math.max(most, ++inside));
  r.during.out = () => inside--;
  await r.run();
  expect(most).toBe(expected);
});

test("after a failure nothing new starts, running changes finish, and gates stop waiting", async () => {
  const r = rig(`
tasks:
  breaks: {do: breaks}
  slow: {steps: [{do: slow}, {do: never}]}
  waits: {gate: forever}
  after: {needs: breaks, do: never}`);
  const stopped = latch();
  r.failing.breaks = 1;
  r.during.slow = () => stopped.opened;
  r.during.forever = (context) => untilAborted(context).finally(stopped.open);
  const end = await r.run();
  expect(end).toMatchObject({ status: "failed", failures: [{ task: "breaks", message: "breaks failed" }] });
  expect(r.log).toEqual(["slow"]);
});

test("a tolerated host leaves later tasks and live, and the run still fails", async () => {
  const r = rig(`
tasks:
  first: {hosts: workers, tolerate: 1, do: "a \${{ host.name }}"}
  second: {needs: first, hosts: workers, do: "b \${{ host.name }} of \${{ size(live.workers) }}/\${{ size(groups.workers) }}"}`);
  r.failing["a h2"] = 1;
  expect(await r.run()).toMatchObject({ status: "failed", failures: [{ host: "h2", tolerated: true }] });
  expect(r.log.filter((line) => line.startsWith("b"))).toEqual(["b h1 of 2/3", "b h3 of 2/3"]);
  r.log.length = 0;
  expect((await r.resume()).status).toBe("done");
  expect(r.log).toEqual(["a h2", "b h2 of 3/3"]);
});

test("past tolerate no further host starts", async () => {
  const r = rig('steps: [{hosts: workers, parallel: 1, tolerate: 1, do: "${{ host.name }}"}]', { hosts: 4 });
  Object.assign(r.failing, { h1: 1, h3: 1 });
  expect((await r.run()).failures.map(({ host }) => String(host)).sort()).toEqual(["h1", "h3"]);
  expect(r.log).toEqual(["h2"]);
});

test("keep_going gathers every host's fault before it stops the run", async () => {
  const r = rig('steps: [{hosts: workers, parallel: 1, keep_going: true, do: "${{ host.name }}"}, {do: never}]');
  Object.assign(r.failing, { h1: 1, h3: 1 });
  expect((await r.run()).failures.map(({ host }) => host)).toEqual(["h1", "h3"]);
  expect(r.log).toEqual(["h2"]);
});

test("--limit narrows hosts, but not groups or at", async () => {
  const r = rig(
    'steps: [{hosts: workers, at: h1, do: "${{ host.name }} ${{ size(groups.workers) }} ${{ run.limited }}"}]',
  );
  await r.run({ limit: "h3" });
  expect(r.log).toEqual(["h3 3 true"]);
  await expect(r.job({ limit: "nobody*" })).rejects.toThrow("matches no host");
});

test("hosts, each and if nest as the names in them require", async () => {
  const r = rig(`
steps:
  - each: \${{ groups.workers.chunks(2) }}
    as: rack
    hosts: \${{ rack }}
    parallel: 1
    if: host.name != "h2"
    do: \${{ host.name }} in \${{ size(rack) }}
  - hosts: h1
    each: ["\${{ host.name }}", skip, 2]
    if: string(item) != "skip"
    do: item \${{ item }}`);
  await r.run();
  expect(r.log).toEqual(["h1 in 2", "h3 in 1", "item h1", "item 2"]);
});

test("results are seen under steps and tasks, also of steps that were skipped", async () => {
  const r = rig(`
vars:
  said: \${{ steps.inner.stdout }}!
tasks:
  first:
    hosts: workers
    steps:
      - steps: [{id: inner, do: x, prints: "\${{ host.name }}"}]
      - {if: "false", steps: [{id: never, do: never}]}
      - {if: steps.never.skipped && !steps.never.changed, do: "\${{ vars.said }}"}
  second:
    needs: first
    do: \${{ tasks.first.hosts.h2.steps.inner.stdout }} \${{ tasks.first.changed }}`);
  await r.run();
  expect(r.log.filter((line) => line !== "x").sort()).toEqual(["h1!", "h2 true", "h2!", "h3!"]);
});

test("retries tries again, and then gives up", async () => {
  const r = rig("steps: [{retries: 2, do: flaky}, {retries: 1, steps: [{do: again}, {do: broken}]}]");
  Object.assign(r.failing, { flaky: 2, broken: 2 });
  expect((await r.run()).failures).toMatchObject([{ message: "broken failed" }]);
  expect(r.log).toEqual(["flaky", "again", "again"]);
});

test("recover runs, the step is tried once more, and the undos last through that try", async () => {
  const r = rig("steps: [{do: work, recover: [{defer: {do: restore}}, {do: remove}]}, {do: next}]");
  r.failing.work = 1;
  expect((await r.run()).status).toBe("done");
  expect(r.log).toEqual(["remove", "work", "restore", "next"]);
});

test("repeat_until goes round until it holds, and fails at its deadline", async () => {
  const r = rig(`
steps:
  - {id: look, read: count, repeat_until: 'steps.look.stdout == "3"'}
  - {read: other, repeat_until: "false", timeout: 50ms}`);
  Object.defineProperty(r.values, "count", { get: () => String(r.log.length) });
  const { failures } = await r.run();
  expect(r.log.filter((line) => line === "read count")).toHaveLength(3);
  expect(failures).toMatchObject([{ reason: "timeout" }]);
});

test("a block's timeout ends the action inside it", async () => {
  const r = rig("steps: [{timeout: 30ms, steps: [{do: hangs}]}]");
  r.during.hangs = untilAborted;
  expect((await r.run()).failures).toMatchObject([{ reason: "timeout", message: "timed out after 30ms" }]);
});

test("exclusive is held through the undos, and nobody takes it after a failure", async () => {
  const r = rig(`
steps:
  - hosts: workers
    exclusive: etcd
    steps: [{defer: {do: "start \${{ host.name }}"}}, {do: "stop \${{ host.name }}"}]`);
  r.failing["stop h2"] = 1;
  await r.run();
  expect(r.log).toEqual(["stop h1", "start h1", "start h2"]);
});

test("uses passes parameters in and outputs back, and a hook sees the host", async () => {
  const files = {
    "parts/double.yaml":
      "params: {n: {type: int}, unit: {type: string}}\nsteps: [{id: a, let: {n: '${{ params.n * 2 }}'}}]\noutputs: {text: '${{ steps.a.outputs.n }}${{ params.unit }}'}",
    "hook.yaml": "steps: [{do: 'hook ${{ host.name }}'}]",
  };
  const r = rig(
    `
params: {unit: {type: string, default: m}, hook: {type: workflow, default: ""}}
steps:
  - {id: used, uses: ./parts/double.yaml, with: {n: 21}}
  - {hosts: h1, uses: "\${{ params.hook }}"}
outputs: {answer: "\${{ steps.used.outputs.text }}"}`,
    { files },
  );
  expect((await r.run()).outputs).toEqual({ answer: "42m" });
  expect(r.log).toEqual([]);
  await r.run({ set: { hook: r.path("hook.yaml") } });
  expect(r.log).toEqual(["hook h1"]);
});

test("assert reports every false check, and a safety rule is a refusal that nothing retries", async () => {
  const r = rig(`
steps:
  - retries: 3
    refuse: true
    assert:
      - {that: "1 > 2", message: "\${{ size(groups.workers) }} is wrong"}
      - {that: "true", message: "\${{ [][0] }}"}
      - "false"`);
  expect(await r.run()).toMatchObject({ status: "refused", failures: [{ message: "3 is wrong\n`false` is false" }] });
  expect(r.events.filter(({ type }) => type === "step-failed")).toHaveLength(1);
});

test("I1: a host's Jinja variable is an error only where it is used", async () => {
  const inventory = "workers: {hosts: {h1: {a: '{{ x }}', b: 1}}}";
  const r = rig(
    `steps: [{hosts: h1, if: '"b" in host.vars', steps: [{do: "\${{ host.vars.b }}!"}, {do: "\${{ host.vars.a }}"}]}]`,
    { inventory },
  );
  expect((await r.run()).failures[0].message).toMatch(/variable a of host h1 holds Jinja/);
  expect(r.log).toEqual(["1!"]);
});
