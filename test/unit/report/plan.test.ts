import { describe, expect, test } from "vitest";
import { formatPlan } from "../../../src/report/plan.ts";
import { hostile, planOf, range, samplePlan } from "../../support/report-samples.ts";

const change = (rest) => ({ task: "workers", state: "change", title: "write /etc/a", ...rest });
const text = (lines, options = {}) => formatPlan(planOf(lines, { tasks: [] }), "text", options);

test.each([
  ["text", "plan.txt"],
  ["markdown", "plan.md"],
  ["mermaid", "plan.mmd"],
] as const)("a plan as %s", async (format, file) => {
  await expect(`${formatPlan(samplePlan(), format)}\n`).toMatchFileSnapshot(`golden/${file}`);
});

test("5,000 hosts take as many lines as 5", () => {
  const lengthAt = (workers) => {
    const plan = samplePlan(workers);
    for (const line of plan.lines) line.diff = line.diff?.replace(/192\.0\.2\.\d+/, "192.0.2.1");
    return formatPlan(plan, "text").split("\n").length;
  };
  expect(lengthAt(5000)).toBe(lengthAt(5));
});

test("a host whose change really differs is not folded into the others", () => {
  const lines = range("w-", 50).map((host) =>
    change({ hosts: [host], diff: `@@ -1 +1 @@\n-name=${host}\n+level=${host === "w-37" ? 9 : 2}\n` }),
  );
  expect(text(lines)).toContain("w-[1:36], w-[38:50]");
  expect(text(lines)).toMatch(/on w-37\n.*\n.*-name=w-37\n.*\+level=9/);
});

test("when every host differs, the plan says what it leaves out, and verbose leaves out nothing", () => {
  const lines = range("w-", 50).map((host, index) => change({ hosts: [host], detail: `id=${index}x` }));
  expect(text(lines)).toMatch(/on w-\[5:50\]\n +46 more hosts, with details of their own \(--verbose/);
  expect(text(lines, { verbose: true }).match(/id=\d+x/g)).toHaveLength(50);
});

test("the items of a loop each keep their line", () => {
  const lines = range("allow 192.0.2.", 12).map((title) => change({ step: "loop", title, hosts: ["w-1"] }));
  expect(text(lines).match(/allow 192/g)).toHaveLength(12);
});

test("a new file is cut, and a change to an existing one never is", () => {
  const added = range("+line ", 40).join("\n");
  const fresh = [change({ diff: `--- a\n+++ b\n@@ -0,0 +1,40 @@\n${added}` })];
  expect(text(fresh)).toContain("+line 8\n            │ … 32 more lines (--verbose shows them)");
  expect(text(fresh, { verbose: true })).toContain("+line 40");
  expect(text([change({ diff: `@@ -1 +1,40 @@\n-old\n${added}` })])).toContain("+line 40");
});

test("characters that would hide part of a script are spelled out", () => {
  const shown = text([change({ detail: "true \x1b]0;; reboot #\x07\r\n# \u202eok" })]);
  expect(shown).toContain("true <U+001B>]0;; reboot #<U+0007><U+000D>");
  expect(shown).toContain("# <U+202E>ok");
});

test("an offline plan says once that nothing was read", () => {
  const lines = ["a", "b"].map((title) => change({ title, state: "unknown", changes: true, reason: "offline" }));
  const shown = formatPlan(planOf(lines, { offline: true, tasks: [] }), "text");
  expect(shown.match(/offline/gi)).toHaveLength(1);
  expect(shown).not.toContain("Nothing to change");
});

test("only a plan with nothing open says that there is nothing to change", () => {
  expect(text([change({ state: "right" })])).toContain("Nothing to change");
  for (const state of ["change", "unknown", "deferred", "waits", "fails"]) {
    expect(text([change({ state })])).not.toContain("Nothing to change");
  }
});

describe("hostile text", () => {
  const plan = hostile(samplePlan(3));

  test.each(["text", "json", "markdown", "mermaid"] as const)("gives no orders to a terminal in %s", (format) => {
    expect(formatPlan(plan, format, { verbose: true })).not.toMatch(/[^\P{Cc}\n]|\p{Bidi_Control}/u);
  });

  test("survives in JSON", () => {
    expect(JSON.parse(formatPlan(plan, "json"))).toEqual(plan);
  });

  test("is escaped or quoted in markdown", () => {
    const outsideCode = formatPlan(plan, "markdown")
      .replace(/^ *(`{3,})\w+\n[^]*?^ *\1$/gm, "")
      .replace(/\\.|(`+)(?!`).*?(?<!`)\1(?!`)/g, "");
    expect(outsideCode).toContain("onerror");
    expect(outsideCode).not.toMatch(/[<>[\]`@|&]/);
  });

  test("stays inside its label in mermaid", () => {
    const nodes = formatPlan(plan, "mermaid").match(/^ {2}t\d+\[.*/gm);
    expect(nodes).toHaveLength(plan.tasks.length);
    for (const node of nodes ?? []) expect(node).toMatch(/^ {2}t\d+\["([\w ,./-]|#\d+;|<br>)*"\](:::\w+)?$/);
  });
});

test("a blocker that many hosts share is told once", () => {
  const hosts = range("w-", 200);
  const blockers = [...hosts.map((host) => `${host}: swap is on at ${host}`), "skew: too wide"];
  const shown = formatPlan(planOf([change({ hosts })], { blockers }), "text");
  expect(shown).toContain("Will block the run:\n  - w-[1:200]: swap is on at <host>\n  - skew: too wide\n\n");
});
