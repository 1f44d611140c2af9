import { mkdtempSync, readdirSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { InvalidInput } from "../../src/errors.ts";
import { limits } from "../../src/source/limits.ts";
import { parseManifests } from "../../src/source/manifests.ts";
import { suggest } from "../../src/source/suggest.ts";
import { normalizeText, readText } from "../../src/source/text.ts";
import { parseYaml } from "../../src/source/yaml.ts";
import { hasOutside, outside } from "../support/outside.ts";

const parse = (text, version = "1.2") => parseYaml(text, "f.yaml", { version });

describe("text", () => {
  const folder = mkdtempSync(join(tmpdir(), "keelhaul-source-"));
  afterAll(() => rmSync(folder, { recursive: true }));

  test("drops a byte order mark and turns CRLF into LF", () => {
    expect(normalizeText(Buffer.from("\uFEFFé\r\nb\r\n"), "f")).toBe("é\nb\n");
  });

  test("names the place where a file stops being UTF-8", () => {
    expect(() => normalizeText(Buffer.from("a\ncafé", "latin1"), "f")).toThrow("f:2:4: this is not UTF-8");
  });

  test("refuses a missing file, a folder and a huge file", () => {
    expect(() => readText(join(folder, "none"))).toThrow("none: no such file");
    expect(() => readText(folder)).toThrow("is a folder");
    writeFileSync(join(folder, "huge"), "");
    truncateSync(join(folder, "huge"), limits.fileBytes + 1);
    expect(() => readText(join(folder, "huge"))).toThrow("the limit is 500 MiB");
  });
});

test.each([
  ["neds", 'did you mean "needs"?'],
  ["nedes", 'did you mean "needs"?'],
  ["Repeat-Until", 'did you mean "repeat_until"?'],
  ["banana", undefined],
])("the hint for %s", (word, hint) => {
  expect(suggest(word, ["hosts", "needs", "repeat_until"])).toBe(hint);
});

describe("YAML", () => {
  test.each([
    ["0644", 644, 420, 420],
    ["0o644", 420, 420, "0o644"],
    ["no", "no", false, false],
    ["y", "y", true, "y"],
    ["1e3", 1000, 1000, "1e3"],
    ["12:30", "12:30", "12:30", 750],
    ["-1_000", "-1_000", -1000, -1000],
    ["2024-01-02", "2024-01-02", "2024-01-02", "2024-01-02"],
    ["'no'", "no", "no", "no"],
  ])("reads %s by each version's rules", (text, ...values) => {
    expect(["1.2", "1.1", "ansible"].map((version) => parse(`a: ${text}`, version)[0].value.a)).toEqual(values);
  });

  test.each(["1.1", "1.2"])("follows anchors and merge keys in %s", (version) => {
    const [doc] = parse("a: &a {v: 1.30, w: 1}\nb: &b {v: 2, x: 3}\nc:\n  w: 9\n  <<: [*a, *b]\nd: [*a]\n", version);
    expect(doc.value.c).toEqual({ v: 1.3, w: 9, x: 3 });
    expect(doc.value.d[0]).not.toBe(doc.value.a);
    expect(doc.sourceOf(["c", "v"])).toBe("1.30");
    expect(doc.sourceOf(["c", "v", "deeper"])).toBeUndefined();
    expect(doc.positionOf(["d", 0, "v"])).toEqual({ file: "f.yaml", line: 1, column: 11 });
    expect(doc.positionOf(["c", "x"], "key")).toMatchObject({ line: 2, column: 14 });
    expect(doc.positionOf(["c", "absent"])).toMatchObject({ line: 4, column: 3 });
  });

  test("drops empty documents", () => {
    expect(parse("---\n# none\n---\na: 1\n---\n").map((doc) => doc.value)).toEqual([{ a: 1 }]);
    expect(parse("")).toEqual([]);
  });

  test("keeps __proto__ as an ordinary key", () => {
    const [{ value }] = parse("a: &a {__proto__: {x: 1}}\nb: {<<: *a}");
    expect(value.b.x).toBeUndefined();
    expect(Object.keys(value.b)).toEqual(["__proto__"]);
  });

  test.each([
    ["a: 1\na: 2", /f.yaml:2:1: duplicate key "a".*line 1/],
    ["if: ! x", /f.yaml:1:\d+: .*tag.*quotes/],
    ["if: !steps.a.changed", /tag.*quotes/],
    ["a: &a [*a]", /no anchor &a/],
    ["a: {{ b }}", /a key must be text/],
    ["a: {b: ${{ c }}}", /quote a value/],
    ["a:\n\tb: 1", /2:1.*indent with spaces/],
    ["a: b: c\nd: 1\ne: f: g\n", /f.yaml:1:.*\nf.yaml:3:/],
    ["a:\n  b:\u00A01\n  c: 2", /2:3.*no-break space/],
    ["a: {<<: 1}", /merges only a map/],
    ["[".repeat(100_000), /nested more than 200/],
  ])("refuses mistake %#", (text, message) => {
    expect(() => parse(text)).toThrow(message);
  });

  test("refuses an alias bomb", () => {
    const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`);
    expect(() => parse(["a0: &a0 x", ...levels].join("\n"))).toThrow("aliases expand to more than");
  });

  test("any text gives documents or InvalidInput", () => {
    const pieces = [
      "a",
      ": ",
      "\n",
      "  ",
      "- ",
      "&a ",
      "*a",
      "<<",
      "[",
      "]",
      "{",
      "}",
      ",",
      "? ",
      "!",
      '"',
      "|",
      "---",
    ];
    const property = fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 16, size: "max" }), (parts) => {
      try {
        for (const doc of parse(parts.join(""))) expect(doc.positionOf(["a", 0]).line).toBeGreaterThan(0);
      } catch (error) {
        if (!(error instanceof InvalidInput)) throw error;
      }
    });
    fc.assert(property, { seed: 1, numRuns: 3000 });
  });
});

describe("manifests", () => {
  const pod = (name) => ({ apiVersion: "v1", kind: "Pod", metadata: { name } });
  const json = (value) => JSON.stringify(value, null, 2);

  test.each([
    ["a List", json({ apiVersion: "v1", kind: "List", items: [pod("a"), pod("b")] })],
    ["a typed list", "apiVersion: v1\nkind: PodList\nitems: [{metadata: {name: a}}, {metadata: {name: b}}]"],
    ["a JSON stream", `${json(pod("a"))}\n${json(pod("b"))}\n`],
    ["JSON documents", `${json(pod("a"))}\n---\n${json(pod("b"))}\n---\nkind: List\nitems:\n`],
  ])("reads %s", (_, text) => {
    expect(parseManifests(text, "f")).toEqual([pod("a"), pod("b")]);
  });

  test("names each incomplete object and its place", () => {
    expect(() => parseManifests("kind: Pod\n---\napiVersion: v1\nkind: Pod\nmetadata: {name: 7}", "f")).toThrow(
      /f:1:1: .*no apiVersion and no metadata.name\nf:3:1: .*quotes/,
    );
    expect(() => parseManifests(json({ kind: "List", items: [{}] }), "f")).toThrow("f:4:5: the object at items.0");
  });

  test("says where a large JSON dump was cut short", () => {
    const text = json({ kind: "List", items: Array(20_000).fill(pod("a")) }).slice(0, -10);
    expect(() => parseManifests(text, "f")).toThrow(/f:\d+:\d+: this is not valid JSON/);
  });

  test.skipIf(!hasOutside)("loses no field of real manifests", () => {
    const files = readdirSync(outside("manifests"), { recursive: true }).filter((name) => /\.ya?ml$/.test(name));
    expect(files.length).toBeGreaterThan(3);
    for (const name of files) {
      const text = readText(outside("manifests", name));
      const expected = parseAllDocuments(text, { version: "1.1" }).map((doc) => doc.toJS());
      expect(parseManifests(text, name)).toEqual(expected.filter(Boolean));
    }
  });
});
