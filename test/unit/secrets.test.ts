import fc from "fast-check";
import { expect, test } from "vitest";
import { Secrets } from "../../src/secrets.ts";

function secretsOf(...values) {
  const secrets = new Secrets();
  for (const value of values) secrets.add(value);
  return secrets;
}

test.each([
  [["abcdefgh", "efghijkl"], "<abcdefghijkl>", "<«secret»«secret»>"],
  [["abcdef", "abcdefgh"], "abcdefgh abcdefg", "«secret» «secret»g"],
  [["pw"], "pw upward pw2 (pw)", "«secret» upward pw2 («secret»)"],
  [["secret", "password"], "«secret:params.password» «secret»", "«secret:params.password» «secret»"],
  [["pässwörd€"], "a pässwörd€", "a «secret»"],
])("with the secrets %j, %j is %j", (values, text, hidden) => {
  expect(secretsOf(...values).hide(text)).toBe(hidden);
});

test("no secret is left in a text, and hiding it again changes nothing", () => {
  const word = fc.string({ unit: fc.constantFrom("x", "y", "z"), minLength: 6, maxLength: 9 });
  const property = fc.property(fc.array(word), fc.array(word), (values, others) => {
    const secrets = secretsOf(...values);
    const hidden = secrets.hide(values.map((value, index) => value + (others[index] ?? "")).join(""));
    expect(values.filter((value) => hidden.includes(value))).toEqual([]);
    expect(secrets.hide(hidden)).toBe(hidden);
  });
  fc.assert(property, { seed: 1 });
});
