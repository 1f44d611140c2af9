import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startApiServer } from "../support/api-server.ts";
import { addLiveNode, must } from "../support/kube.ts";
import { until } from "../support/processes.ts";
import { projectRoot } from "../support/tools.ts";
import { workspace } from "../support/workspace.ts";

// The parts that `upgrade` and `reboot` share, on real Nodes. The work and the hooks only write a line each.
let server;
let serial = 0;
beforeAll(async () => void (server = await startApiServer()));
afterAll(() => server?.stop());

const RACKS = { a: "left", b: "right", c: "left", d: "right" };
const part = (name) => join(projectRoot, "workflows/parts", name);
const say = (line) => ({ run: 'echo "$LINE" >>"$HERE/log"', env: { LINE: line } });

/** Says `WORD HOST`, and whether its Node is cordoned just then. */
const report = (word) => [
  { id: "node", get: { kind: "Node", name: "${{ host.node }}" } },
  say(`${word} \${{ host.name }}\${{ steps.node.objects[0].spec.?unschedulable.orValue(false) ? " cordoned" : "" }}`),
];

const FILES = {
  "flow.yaml": {
    params: {
      batch_size: { type: "int", default: 0 },
      batch_by: { type: "string", default: "" },
      approve_first: { type: "bool", default: false },
      before_drain: { type: "workflow", default: "" },
      before_uncordon: { type: "workflow", default: "" },
      after_batch: { type: "workflow", default: "" },
    },
    steps: [
      { id: "split", uses: part("batches.yaml"), with: { names: "${{ groups.workers.map(h, h.name) }}" } },
      { uses: part("rollout.yaml"), with: { batches: "${{ steps.split.outputs.batches }}", work: "./work.yaml" } },
    ],
  },
  "work.yaml": {
    params: { settings: { type: "map" } },
    steps: [
      ...report("work"),
      { wait: { command: '[ ! -e "$HERE/hold-$NAME" ]', env: { NAME: "${{ host.name }}" } } },
      { run: '[ ! -e "$HERE/break-$NAME" ]', env: { NAME: "${{ host.name }}" } },
    ],
  },
  "drain.yaml": { steps: report("before_drain") },
  "uncordon.yaml": { steps: report("before_uncordon") },
  "batch.yaml": {
    params: { batch: { type: "list" } },
    steps: [{ at: "localhost", ...say('after_batch ${{ params.batch.join(" ") }}') }],
  },
};
const HOOKS = ["before_drain=drain.yaml", "before_uncordon=uncordon.yaml", "after_batch=batch.yaml"];

/** `marks` are files: with `hold-HOST` its work waits, and with `break-HOST` it fails. */
async function rollout(names, marks = []) {
  const prefix = `r${++serial}-`;
  await Promise.all(names.map((name) => addLiveNode(server, prefix + name)));
  const hosts = Object.fromEntries(names.map((name) => [name, { node_name: prefix + name, rack: RACKS[name] }]));
  const inventory = { workers: { hosts, vars: { ansible_connection: "local" } } };
  const files = { ...FILES, "inventory.yaml": inventory, ...Object.fromEntries(marks.map((mark) => [mark, ""])) };
  const space = workspace(
    Object.fromEntries(Object.entries(files).map(([name, data]) => [name, JSON.stringify(data)])),
  );
  function start(...words) {
    const started = space.start([...words, "-i", "inventory.yaml", "--kubeconfig", server.kubeconfig, "--yes"]);
    onTestFinished(() => void started.child.kill("SIGKILL"));
    return started;
  }
  const isCordoned = async (name) => (await must(server, "GET", `/api/v1/nodes/${prefix}${name}`)).spec.unschedulable;
  const log = () => space.lines("log");
  return {
    prefix,
    log,
    run: (...settings) => start("run", "flow.yaml", ...settings.flatMap((setting) => ["--set", setting])),
    resume: (...flags) => start("resume", ...flags),
    release: (...marks) => marks.forEach((mark) => rmSync(space.path(mark))),
    worksOn: (...some) => until("the work", () => some.every((name) => log().includes(`work ${name} cordoned`))),
    cordoned: async () => (await Promise.all(names.map(isCordoned))).flatMap((is, at) => (is ? names[at] : [])),
  };
}

async function succeeds({ ended }) {
  const { code, output } = await ended;
  expect(code, output).toBe(0);
}

test("hosts go one by one, each with its hooks in order, and cordoned from the drain to the last hook", async () => {
  const { run, log, cordoned } = await rollout(["a", "b"]);
  await succeeds(run(...HOOKS));
  expect(log()).toEqual(
    ["a", "b"].flatMap((name) => [
      `before_drain ${name}`,
      `work ${name} cordoned`,
      `before_uncordon ${name} cordoned`,
      `after_batch ${name}`,
    ]),
  );
  expect(await cordoned()).toEqual([]);
});

test.each([
  ["batch_size=3", ["a", "b", "c"], ["d"]],
  ["batch_by=rack", ["a", "c"], ["b", "d"]],
])("with %s a batch is drained together, and the next waits for all of it", async (setting, first, second) => {
  const holds = (names) => names.map((name) => `hold-${name}`);
  const { run, log, release, worksOn, cordoned } = await rollout(Object.keys(RACKS), holds(Object.keys(RACKS)));
  const running = run(setting, "after_batch=batch.yaml");
  for (const batch of [first, second]) {
    await worksOn(...batch);
    expect(await cordoned()).toEqual(batch);
    release(...holds(batch));
  }
  await succeeds(running);
  expect([log()[first.length], log().at(-1)]).toEqual([first, second].map((one) => `after_batch ${one.join(" ")}`));
});

test("approve_first parks after the first batch, and only an approval goes on, to the end", async () => {
  const { run, resume, log, cordoned } = await rollout(["a", "b", "c"]);
  expect(await run("approve_first=true").ended).toMatchObject({
    code: 5,
    output: expect.stringContaining("a went well"),
  });
  expect((await resume().ended).code).toBe(5);
  expect([log(), await cordoned()]).toEqual([["work a cordoned"], []]);
  await succeeds(resume("--approve"));
  expect(log()).toEqual(["work a cordoned", "work b cordoned", "work c cordoned"]);
});

test("the first failure stops the rollout, its node stays cordoned and is named, and a resume finishes", async () => {
  const { run, resume, release, log, cordoned, prefix } = await rollout(["a", "b", "c"], ["break-b"]);
  const { code, output } = await run(...HOOKS).ended;
  expect(code).toBe(1);
  expect(output).toMatch(new RegExp(`Kept on purpose[^]*uncordon ${prefix}b`));
  expect([log().slice(4), await cordoned()]).toEqual([["before_drain b", "work b cordoned"], ["b"]]);
  release("break-b");
  await succeeds(resume());
  expect([log().at(-1), await cordoned()]).toEqual(["after_batch c", []]);
});

test("U1: killed after one host of three, a resume does the other two and does not drain the first again", async () => {
  const { run, resume, release, worksOn, log, cordoned, prefix } = await rollout(["a", "b", "c"], ["hold-b"]);
  const first = async () => (await must(server, "GET", `/api/v1/nodes/${prefix}a`)).metadata.resourceVersion;
  const killed = run();
  await worksOn("b");
  killed.child.kill("SIGKILL");
  await killed.ended;
  const untouched = await first();
  release("hold-b");
  await succeeds(resume());
  expect(log()).toEqual(["work a cordoned", "work b cordoned", "work c cordoned"]);
  expect([await first(), await cordoned()]).toEqual([untouched, []]);
});
