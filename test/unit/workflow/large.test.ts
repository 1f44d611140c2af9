import { expect, test } from "vitest";
import { Secrets } from "../../../src/secrets.ts";
import { ancestry } from "../../../src/workflow/known-names.ts";

test("a task's ancestors are those on its path, however long", () => {
  const chain = Array.from({ length: 5000 }, (_, index) => [`t${index}`, index > 0 ? [`t${index - 1}`] : []]);
  const ancestorsOf = ancestry(new Map([...chain, ["aside", ["t1"]]] as [string, string[]][]));
  const asked = ["t0", "t4998", "t4999", "aside", "none"];
  expect(asked.filter((name) => ancestorsOf(["t4999"]).has(name))).toEqual(["t0", "t4998"]);
  expect([...ancestorsOf(["aside", "t1"]).keys()]).toEqual(["t0", "t1"]);
});

test("a secret is hidden from the moment it is added, however many came before", () => {
  const secrets = new Secrets();
  for (let index = 0; index < 300; index++) {
    secrets.add(`password-${index}-end`);
    expect(secrets.hide("nothing here")).toBe("nothing here");
    if (index % 7 === 0) expect(secrets.hide(`password-0-end, password-${index}-end`)).toBe("«secret», «secret»");
  }
});
