import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { foldHosts, foldInOrder } from "../../../src/report/hosts.ts";
import { formatProblems } from "../../../src/report/problems.ts";
import { clean } from "../../../src/report/text.ts";
import { range } from "../../support/report-samples.ts";

test.each([
  [["cp-3", "cp-1", "w-10", "cp-2", "w-9"], "cp-[1:3], w-[9:10]"],
  [["n08.dc2", "n09.dc2", "n10.dc2", "n12.dc2"], "n[08:10].dc2, n12.dc2"],
  [["w-1.a", "w-1.b", "w-2.a", "w-2.b"], "w-[1:2].a, w-[1:2].b"],
  [["w-01", "w-2", "bastion"], "bastion, w-01, w-2"],
])("%j folds to %s", (hosts, folded) => {
  expect(foldHosts(hosts)).toBe(folded);
});

test("hosts past the limit are counted", () => {
  expect(foldHosts(["a", "b", "c", ...range("w-", 9)], 2)).toBe("a, b and 10 more");
});

test("folded names expand to the same names in the same order", () => {
  const name = fc.array(fc.constantFrom("w", "-", "0", "1", "2", "9", "10"), { minLength: 1, maxLength: 3 });
  const expand = (part) => {
    const [, before, first, last, after] = /(.*)\[(\d+):(\d+)\](.*)/.exec(part) ?? [];
    if (!first) return [part];
    return range("", Number(last), Number(first)).map((n) => before + n.padStart(first.length, "0") + after);
  };
  const property = fc.property(fc.array(name, { minLength: 1, maxLength: 30, size: "max" }), (parts) => {
    const names = parts.map((pieces) => pieces.join(""));
    expect(foldInOrder(names).split(", ").flatMap(expand)).toEqual(names);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("cleaning keeps the words and drops the orders", () => {
  expect(clean("\x1b[31mred\x1b[0m\r\n50%\r100%\tné\u202e\x07 日本")).toBe("red\n50%\n100%\tné 日本");
});

const dir = mkdtempSync(join(tmpdir(), "keelhaul-problems-"));
afterAll(() => rmSync(dir, { recursive: true }));

function problemIn(source, line, column, hint?) {
  const file = join(dir, "a.yaml");
  writeFileSync(file, source);
  return formatProblems([{ message: "wrong", at: { file, line, column }, hint }]).replace(`${dir}/`, "");
}

test.each(["tasks:\n  a:\n    neds: [b]\n", "\ufefftasks:\r\n  a:\r\n    neds: [b]\r\n"])(
  "a problem underlines its place in %j",
  (source) => {
    expect(problemIn(source, 3, 5, 'did you mean "needs"?').split("\n")).toEqual([
      "a.yaml:3:5: wrong",
      "  3 |     neds: [b]",
      "    |     ^^^^",
      '  hint: did you mean "needs"?',
    ]);
  },
);

test("a long line is shown around the place", () => {
  const [, quoted, underline] = problemIn(`a: [${"x, ".repeat(200)}here, y]`, 1, 605).split("\n");
  expect(quoted.length).toBeLessThan(130);
  expect(quoted.indexOf("here")).toBe(underline.indexOf("^^^^"));
});

test.each([
  ["w-1 ansible_become_pass=hunter2", 1],
  ["registry_credentials:\n  example:\n\n    admin: hunter2", 4],
  ["tokens:\n- hunter2", 2],
  ["mirror: https://admin:hunter2@example.test", 1],
  ["kind: Secret\ndata:\n  a: hunter2", 3],
  ["params:\n  pin:\n    default: hunter2\n    secret: true", 3],
])("a line that may hold a secret is not quoted: %j", (source, line) => {
  expect(problemIn(source, line, 1)).toBe(`a.yaml:${line}:1: wrong`);
});

test("a problem in a file that is not there is still told", () => {
  const at = { file: join(dir, "gone.yaml"), line: 1, column: 1 };
  expect(formatProblems([{ message: "wrong", at }])).toBe(`${at.file}:1:1: wrong`);
});
