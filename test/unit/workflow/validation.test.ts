import fc from "fast-check";
import { expect, test } from "vitest";
import { InvalidInput } from "../../../src/index.ts";
import { rig } from "../../support/rig.ts";

async function mistakes(workflow, options = {}, files = {}) {
  const r = rig(workflow, { files });
  const error = await r.job(options).then(
    () => undefined,
    (thrown) => thrown,
  );
  if (error && !(error instanceof InvalidInput)) throw error;
  return error?.message.replaceAll(`${r.folder}/`, "").split("\n") ?? [];
}

test("every mistake comes at once, with its place and a hint", async () => {
  const found = await mistakes(
    `params:
  level: {type: int}
tasks:
  a:
    need: [b]
    hosts: wrokers
    do: \${{ params.levl }}
  b:
    needs: [c, cc]
    if: 1 +
    do: x
  c:
    needs: [b]
    steps:
      - run: echo \${{ params.level }}
      - wiat: {kind: Pod}
      - {do: "\${{ steps.nope.stdout }} \${{ tasks.a.changed }}", timeout: 5}
      - {hosts: h1, file: {path: /x, template: t.txt, mdoe: "0644"}}
`,
    {},
    { "t.txt": "one\ntwo ${{ host.nmae }}\n" },
  );
  expect(found).toEqual([
    expect.stringMatching(/^flow.yaml:2:3: parameter level has no value \(pass --set level=VALUE/),
    'flow.yaml:5:5: unknown key "need" (did you mean "needs"?)',
    'flow.yaml:6:12: no group or host is named "wrokers" (did you mean "workers"?)',
    'flow.yaml:7:9: params has no "levl" (did you mean "level"?)',
    "flow.yaml:9:12: these tasks wait for each other in a cycle: b → c → b",
    'flow.yaml:9:16: no task is named "cc" (did you mean "c"?)',
    expect.stringMatching(/^flow.yaml:10:9: bad expression `1 \+`/),
    expect.stringMatching(/^flow.yaml:15:9: `run` runs on a host, so it needs `hosts` or `at`/),
    expect.stringMatching(/^flow.yaml:15:14: a script cannot hold \$\{\{ \}\} \(pass the value in `env`/),
    'flow.yaml:16:9: unknown key "wiat" (did you mean "wait"?)',
    'flow.yaml:17:14: "nope" is not the id of an earlier step',
    'flow.yaml:17:14: "a" is not on this task\'s `needs` path',
    expect.stringMatching(/^flow.yaml:17:\d+: timeout: expected a duration with its unit/),
    expect.stringMatching(/^flow.yaml:18:\d+: unknown key "mdoe" \(did you mean "mode"\?\)/),
    't.txt:2:5: host has no "nmae" (did you mean "name"?)',
  ]);
});

test.each([
  ["steps: [{do: a, read: b}]", "has both `do` and `read`"],
  ["steps: [{do: a, when: 'true'}]", "Ansible's `when` is `if` here"],
  ["steps: [{host: h1, loop: [a]}]", "Ansible's `loop` is `each` here"],
  ["all: {hosts: {a: {}}}", "this is an inventory, not a workflow"],
  ["steps: [{name: idle}]", "this step does nothing"],
  ["steps: [{do: a, parallel: 2}]", "`parallel` needs `hosts`"],
  ["steps: [{do: a, hosts: h1, parallel: 0}]", "more than 0"],
  ["steps: [{do: '${{ host.name }}'}]", '"host" is only known under `hosts`'],
  ["steps: [{do: '${{ item }}'}]", 'unknown name "item"'],
  ["steps: [{do: '${{ nosuch(1) }}'}]", "nosuch"],
  ["steps: [{do: '${{ 1'}]", "never closed"],
  ["steps: [{do: a, if: '${{ true }}'}]", "already an expression"],
  ["steps: [{id: a, do: a}, {id: a, do: b}]", 'already has the id "a"'],
  ["steps: [{id: a-b, do: a}, {do: '${{ steps.a-b.stdout }}'}]", 'written steps["a-b"]'],
  ["steps: [{do: '${{ size(groups.masters) }}'}]", 'groups has no "masters"'],
  ["steps: [{defer: {do: a}, when: alway}]", 'did you mean "always"?'],
  ["steps: [{defer: {uses: x}}]", "cannot be used inside `defer`"],
  ["steps: [{uses: ./flow.yaml}]", "cycle: flow.yaml → flow.yaml"],
  ["steps: [{uses: ./gone.yaml}]", "neither a built-in workflow nor a file"],
  ["vars: {a: '${{ vars.b }}', b: '${{ vars.a }}'}\nsteps: [{do: a}]", "a → b → a"],
  ["params: {a: {type: int, default: many}}\nsteps: [{do: a}]", "expected a whole number"],
  ["name: idle", "has no tasks"],
  ["- do: a", "a workflow is a map"],
  ["# nothing", "empty"],
])("%s", async (workflow, expected) => {
  expect((await mistakes(workflow)).join("\n")).toContain(expected);
});

test("past the limit on steps the refusal is quick, however they are multiplied", async () => {
  const level = (n) => `steps:\n${`  - uses: ./${n + 1}.yaml\n`.repeat(20)}`;
  const files = { "1.yaml": level(1), "2.yaml": level(2), "3.yaml": level(3), "4.yaml": "steps: [{do: a}]" };
  expect((await mistakes(level(0), {}, files)).join()).toContain("may have 10000 steps");
});

test("a workflow saved with CRLF, a byte order mark, anchors and empty documents is the same workflow", async () => {
  const r = rig(
    "\uFEFF---\r\nx-base: &base {hosts: h1}\r\nsteps:\r\n  - <<: *base\r\n    do: |\r\n      é one\r\n      two\r\n---\r\n",
  );
  await r.run();
  expect(r.log).toEqual(["é one\ntwo\n"]);
});

test("any structure loads, or is refused as invalid input", async () => {
  const keys = fc.constantFrom(
    ..."steps tasks do hosts each as if id defer when uses with needs recover params vars type wait run file assert at".split(
      " ",
    ),
  );
  const leaf = fc.constantFrom("h1", "${{ item }}", "${{", "x", 0, -1, true, null, "");
  const { node } = fc.letrec((tie) => ({
    node: fc.oneof(
      { maxDepth: 4 },
      leaf,
      fc.array(tie("node"), { maxLength: 2 }),
      fc.dictionary(keys, tie("node"), { maxKeys: 3 }),
    ),
  }));
  const r = rig("");
  await fc.assert(
    fc.asyncProperty(node, fc.dictionary(keys, node, { maxKeys: 3 }), async (top: any, step) => {
      r.write("flow.yaml", JSON.stringify({ steps: [step], ...(top?.constructor === Object && top) }));
      await r.job().catch((error) => expect(error).toBeInstanceOf(InvalidInput));
    }),
    { seed: 1, numRuns: 400 },
  );
});
