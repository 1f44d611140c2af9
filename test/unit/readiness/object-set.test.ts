import fc from "fast-check";
import { expect, test } from "vitest";
import { InvalidInput } from "../../../src/errors.ts";
import { formatSelector, matchesSelector, parseSelector } from "../../../src/kube/selector.ts";
import { ObjectSet } from "../../../src/readiness/index.ts";
import { pod } from "../../support/objects.ts";

const PODS = { kind: "Pod", group: "" };

test.each([
  ["", true],
  ["app=web", true],
  ["app == web , tier in (a, b)", true],
  ["app!=web", false],
  ["absent!=x", true],
  ["tier notin (a),app", false],
  ["!absent,example.test/role=", true],
  ["!app", false],
  ["size>2,size<4", true],
  ["app>2", false],
  ["constructor", false],
])("selector %j matches: %s", (selector, expected) => {
  expect(matchesSelector(selector, { app: "web", tier: "a", "example.test/role": "", size: "3" })).toBe(expected);
});

test.each(["a=b,", ",a", "a,,b", "a=b c", "a in (b", "a in b", "=b", "a>x", "a=b)", "!a=b", "a: b"])(
  "selector %j is refused",
  (selector) => {
    expect(() => parseSelector(selector)).toThrow(InvalidInput);
  },
);

test("a lookup through the index equals a scan, after any changes", () => {
  const [key, value, name] = [fc.constantFrom("a", "b"), fc.constantFrom("1", "2", ""), fc.constantFrom("p", "q", "r")];
  const namespace = fc.constantFrom("x", "y");
  const requirement = fc.record({
    key,
    operator: fc.constantFrom("In", "NotIn", "Exists", "DoesNotExist"),
    values: fc.array(value, { minLength: 1, maxLength: 3 }),
  });
  const change = fc.record({ namespace, name, labels: fc.dictionary(key, value), isDeletion: fc.boolean() });
  const scope = fc.record({ namespace, name }, { requiredKeys: [] });
  fc.assert(
    fc.property(
      fc.array(change, { maxLength: 20 }),
      scope,
      fc.array(requirement, { maxLength: 2 }),
      (changes, query, requirements) => {
        const [set, model] = [new ObjectSet(), new Map()];
        for (const { namespace, name, labels, isDeletion } of changes) {
          const object = pod(`${namespace}/${name}`, { labels });
          set[isDeletion ? "delete" : "set"](object);
          model[isDeletion ? "delete" : "set"](`${namespace}/${name}`, object);
        }
        const expected = [...model.values()].filter(
          ({ metadata }) =>
            Object.entries(query).every(([field, wanted]) => metadata[field] === wanted) &&
            matchesSelector(requirements, metadata.labels),
        );
        const found = set.held({ ...PODS, ...query, selector: formatSelector(requirements) });
        expect(found).toHaveLength(expected.length);
        expect(new Set(found)).toEqual(new Set(expected));
      },
    ),
    { seed: 4, numRuns: 500 },
  );
});

test("what was not read is not none", () => {
  const set = new ObjectSet([pod("x/p")]);
  expect(set.list({ ...PODS, namespace: "x", name: "q" })).toEqual([]);
  expect(set.list({ ...PODS, namespace: "y" })).toBeUndefined();
  set.replace(PODS, []);
  expect(set.list({ ...PODS, namespace: "x" })).toEqual([]);
  set.markDenied(PODS, "forbidden");
  expect(set.list({ ...PODS, namespace: "y" })).toBeUndefined();
});
