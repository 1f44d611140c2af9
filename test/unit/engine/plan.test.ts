import { expect, test } from "vitest";
import { hasPendingChanges } from "../../../src/index.ts";
import { rig } from "../../support/rig.ts";

const brief = ({ lines }) =>
  lines.map(({ state, title, provisional }) => `${state}${provisional ? "?" : ""}: ${title}`);

test("a plan admits what it cannot know, and applies nothing", async () => {
  const r = rig(`
steps:
  - {id: look, read: state}
  - {if: 'steps.look.stdout != ""', name: mend, do: mend}
  - {id: make, do: make}
  - {if: steps.make.changed, do: "use \${{ steps.make.stdout }}"}
  - {if: 'steps.make.stdout == "x"', steps: [{do: maybe}]}
  - {if: 'false && steps.make.stdout == "x"', name: never, do: never}
  - {assert: "false", name: later check}`);
  const plan = await r.plan();
  expect(brief(plan)).toEqual([
    "right: read state",
    "skipped: mend",
    "change: do make",
    "change?: do use <from make>",
    "deferred?: do maybe",
    "skipped?: never",
    "deferred?: later check",
  ]);
  expect(plan.lines[4].reason).toBe("depends on make");
  expect(r.log).toEqual(["read state"]);
  expect(hasPendingChanges(plan)).toBe(true);
});

test("a check that fails with no change before it is a blocker", async () => {
  const plan = await rig("steps: [{assert: 'false', message: Too old}, {do: x, unless: true}]").plan();
  expect(plan).toMatchObject({ blockers: ["Too old"], counts: { fails: 1 } });
});

test("hosts with the same result share a line, whatever their names", async () => {
  const r = rig('steps: [{hosts: workers, do: "drain ${{ host.name }}", unless: "${{ host.name == \'h7\' }}"}]', {
    hosts: 200,
  });
  const { lines } = await r.plan();
  expect(lines.map(({ title, hosts }) => [title, hosts.length])).toEqual([
    ["do drain <host>", 199],
    ["do drain h7", 1],
  ]);
});

test("offline, nothing is read and what rests on a read is unknown", async () => {
  const r = rig(
    `steps: [{id: a, read: a}, {if: 'steps.a.stdout == ""', do: b}, {hosts: h1, do: "\${{ host.facts.arch }}"}]`,
  );
  expect(brief(await r.plan({ offline: true }))).toEqual([
    "unknown: read a",
    "unknown: do b",
    "change: do <from the host, offline>",
  ]);
  expect(r.log).toEqual([]);
});

test("a named step still shows its target, and a script shows although its env is secret", async () => {
  const r = rig(`
params: {password: {type: string, secret: true, default: hunter2-hunter2}}
steps:
  - hosts: h1
    steps:
      - {name: Log in, run: 'login "$P"', env: {P: "\${{ params.password }}"}}
      - {name: Keep it, file: {path: /etc/login, content: "\${{ toBase64(params.password) }}"}}`);
  const [login, file] = (await r.plan({ offline: true })).lines;
  expect(login.detail).toBe('login "$P"');
  expect(file).toMatchObject({ title: "Keep it", summary: "write /etc/login", detail: undefined });
});

test("nothing is pending when all is right", async () => {
  expect(hasPendingChanges(await rig("steps: [{do: x, unless: true}, {gate: g}, {defer: {do: y}}]").plan())).toBe(
    false,
  );
});
