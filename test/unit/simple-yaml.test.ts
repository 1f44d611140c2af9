import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isMap, isScalar, parseAllDocuments, stringify } from "yaml";
import { readSimpleYaml } from "../../src/source/simple-yaml.ts";
import { hasOutside, outside } from "../support/outside.ts";

function shapeOf(node) {
  const [at] = node.range;
  if (isScalar(node)) return { at, type: node.type, text: node.source };
  if (isMap(node)) return { at, entries: node.items.map(({ key, value }) => [shapeOf(key), shapeOf(value)]) };
  return { at, items: node.items.map(shapeOf) };
}

/** Whether the text is simple. If so, the yaml package must read just the same, in the same places. */
function agrees(text) {
  const roots = readSimpleYaml(text);
  if (!roots) return false;
  const documents = parseAllDocuments(text, { schema: "failsafe", uniqueKeys: false });
  const isEmpty = (node) => !node || (node.type === "PLAIN" && node.source === "");
  const expected = documents.map(({ contents }) => contents).filter((node) => !isEmpty(node));
  expect({ text, errors: [], roots: roots.map(shapeOf) }).toEqual({
    text,
    errors: documents.flatMap(({ errors }) => errors),
    roots: expected.map(shapeOf),
  });
  return true;
}

const textsIn = (folder) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => /\.ya?ml$/.test(name))
    .map((name) => readFileSync(join(folder, name), "utf8"));
const share = (texts) => texts.filter(agrees).length / texts.length;
const builtIn = textsIn(join(import.meta.dirname, "../../workflows"));
const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: 1, numRuns });
const PIECES = [
  ["a", "b c", "k: ", "k:\n", "- ", "-", ":", " ", "  ", "\n", "\n", "\n ", "\n  ", "#", " # c", ",", "?", "é"],
  ["[", "]", "{", "}", "[]", "'", "''", '"', '"q"', "\\", "\\n", "|\n", "|-\n  ", ">\n  ", "---\n", "...", "&", "!"],
].flat();
const piece = fc.constantFrom(...PIECES);

test("reads the built-in workflows", () => {
  expect(share(builtIn)).toBeGreaterThan(0.8);
});

test.skipIf(!hasOutside)("reads other projects' files", () => {
  expect(share(textsIn(outside()))).toBeGreaterThan(0.3);
});

test("reads generated values in each style", () => {
  const collectionStyle = fc.constantFrom("block", "flow");
  const style = fc.record({ collectionStyle, indentSeq: fc.boolean(), lineWidth: fc.constantFrom(0, 30) });
  const texts = sample(fc.tuple(fc.jsonValue(), style), 1000).map(([value, options]) => stringify(value, options));
  expect(share(texts)).toBeGreaterThan(0.5);
});

test("never reads a jumble of syntax differently", () => {
  const texts = sample(fc.array(piece, { maxLength: 12, size: "max" }), 20_000).map((pieces) => pieces.join(""));
  expect(share(texts)).toBeGreaterThan(0.05);
});

test("leaves a scalar below its key to the yaml package", () => {
  expect(readSimpleYaml("k:\n# c\n  a\nk:\n")).toBeUndefined();
});

test("never reads a mistyped workflow differently", () => {
  const small = fc.constantFrom(...builtIn.filter((text) => text.length < 1000));
  const texts = sample(fc.tuple(small, fc.nat(1000), fc.nat(2), piece), 1500).map(
    ([text, at, cut, typed]) => text.slice(0, at % text.length) + typed + text.slice((at % text.length) + cut),
  );
  expect(share(texts)).toBeGreaterThan(0.2);
});
