import fc from "fast-check";
import { expect, test } from "vitest";
import { fill, parseValue } from "../../../src/workflow/expression/template.ts";

const around = { hostView: () => undefined, isSecret: () => false, addSecret() {} };
const value = (written, names = {}) => fill(parseValue(written), { names, around, since: 0, secret: false });
const data = { n: 2, list: [3, 1, 3], map: { a: { b: 1, c: 2 } }, mixed: [{ a: "x" }], none: [] };

test.each([
  ["d.n + 1", 3],
  ["d.list.distinct().sort()", [1, 3]],
  ["d.list.slice(1, 9)", [1, 3]],
  ["d.list.chunks(2)", [[3, 1], [3]]],
  ["[d.list, [7]].flatten()", [3, 1, 3, 7]],
  ["d.mixed + [{'a': 1}] + d.list.slice(0, 1)", [{ a: "x" }, { a: 1 }, 3]],
  ["d.none.join(',') + d.none.distinct().join(',')", ""],
  ["d.map.a.keys().sort().join(',')", "b,c"],
  ["d.map.a.values()", [1, 2]],
  ["merge(d.map, {'a': {'b': null, 'd': [1]}})", { a: { c: 2, d: [1] } }],
  ["toMap(d.list.map(n, [string(n), n * 2]))", { 1: 2, 3: 6 }],
  ["toYaml({'on': 'no', 'v': '1.30', 'n': d.n})", '"on": "no"\nv: "1.30"\n"n": 2\n'],
  ["fromJson(toJson(d)).n * 2", 4],
  ["fromYaml('mode: 0644').mode", 420],
  ["compareVersions('v1.9.0', '1.10.0')", -1],
  ["compareVersions('1.30', '1.30.0')", 0],
  ["version('v1.34.3').minor + 1", 35],
  ["hostPort('2001:db8::10', 6443)", "[2001:db8::10]:6443"],
  ["inSubnet('192.0.2.7', '192.0.2.0/24') && !inSubnet('192.0.3.7', '192.0.2.0/24')", true],
  ["fromBase64(toBase64('é'))", "é"],
  ["'a.b.c'.replace('.', '$&') + 'x\\n\\ny\\n'.lines()[1]", "a$&b$&cy"],
  ["d.?missing.orValue(5)", 5],
  ["{'a': {'b': '}}'}}", { a: { b: "}}" } }],
  ["d.map == {'a': {'b': 1, 'c': 2}} && 3 in d.list && has(d.n)", true],
])("%s", (source, expected) => {
  expect(value(`\${{ ${source} }}`, { d: data })).toEqual(expected);
});

test("text around an expression makes text, and an absent optional leaves its key out", () => {
  const written = { "k${{ d.n }}": "${{ d.n }}s", gone: "${{ d.?missing }}", escaped: "$${{ d.n }}" };
  expect(value(written, { d: data })).toEqual({ k2: "2s", escaped: "${{ d.n }}" });
});

test("a list, a null and a missing key in text are errors that name the expression", () => {
  expect(() => value("a ${{ d.list }}", { d: data })).toThrow("`d.list` is a list or a map");
  expect(() => value("a ${{ null }}")).toThrow("has no value");
  expect(() => value("a ${{ d.nn }}", { d: data })).toThrow("`d.nn`: No such key: nn");
});

test("a value is never read as an expression, and comes back as it went in", () => {
  const values = fc.oneof(fc.constant("${{ 1 + 1 }}"), fc.string(), fc.jsonValue({ maxDepth: 3 }));
  fc.assert(
    fc.property(values, (given) => {
      fc.pre(!/"(constructor|__proto__)"/.test(JSON.stringify(given)));
      expect(JSON.stringify(value("${{ d[0] }}", { d: [given] }))).toBe(JSON.stringify(given));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("any text parses, or is a SyntaxError", () => {
  const pieces = fc.constantFrom("${{", "}}", "{", "}", "'", '"', "\\", "$", "a", ".", " ", "1", "(", "[", "?");
  fc.assert(
    fc.property(fc.array(pieces, { maxLength: 12 }), (parts) => {
      try {
        parseValue(parts.join(""));
      } catch (error) {
        expect(error).toBeInstanceOf(SyntaxError);
      }
    }),
    { seed: 1, numRuns: 2000 },
  );
});
