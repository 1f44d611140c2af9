import { expect, test, vi } from "vitest";
import { rig } from "../../support/rig.ts";

async function param(spec, { set = {}, vars = "{}", files = {} } = {}) {
  const r = rig(`params:\n  p: ${spec}\nsteps: [{do: a}]`, { inventory: `all: {hosts: {h1: }, vars: ${vars}}`, files });
  const given = JSON.parse(JSON.stringify(set).replace("HERE", r.folder));
  const { params } = await r.job({ set: given });
  return JSON.parse(JSON.stringify(params.p).replaceAll(r.folder, "HERE"));
}

test("--set, then the environment, then the inventory, then the default", async () => {
  const spec = "{type: int, default: 1}";
  expect(await param(spec)).toBe(1);
  expect(await param(spec, { vars: "{p: 2}" })).toBe(2);
  vi.stubEnv("KEELHAUL_PARAM_P", "3");
  try {
    expect(await param(spec, { vars: "{p: 2}" })).toBe(3);
    expect(await param(spec, { vars: "{p: 2}", set: { p: "4" } })).toBe(4);
    await expect(param("{type: int, confirm: true}", { vars: "{p: 2}" })).rejects.toThrow("pass --set p=VALUE)");
  } finally {
    vi.unstubAllEnvs();
  }
});

test("I1: 1.30 stays 1.30, and the text false or no is false", async () => {
  expect(await param("{type: version}", { vars: "{p: 1.30}" })).toBe("1.30");
  expect(await param("{type: version, default: 1.30}")).toBe("1.30");
  expect(await param("{type: version}", { set: { p: "v1.34.3" } })).toBe("1.34.3");
  for (const word of ["false", "no", "False"]) {
    expect(await param("{type: bool}", { vars: `{p: "${word}"}` })).toBe(false);
    expect(await param("{type: bool, default: true}", { set: { p: word } })).toBe(false);
  }
  await expect(param("{type: bool}", { vars: "{p: maybe}" })).rejects.toThrow(
    /inventory.yaml:1:\d+: parameter p: expected true or false/,
  );
});

test("lists and maps are YAML, files are read, and paths start where they were written", async () => {
  expect(await param("{type: map}", { set: { p: "{a: [1]}" } })).toEqual({ a: [1] });
  expect(await param("{type: string}", { set: { p: "@HERE/t" }, files: { t: "\uFEFFword\r\n" } })).toBe("word");
  const vars = "{p: [cni.yaml, 'https://example.test/a', {chart: ./c, name: c}]}";
  expect(await param("{type: list, paths: true}", { vars })).toEqual([
    "HERE/cni.yaml",
    "https://example.test/a",
    { chart: "HERE/c", name: "c" },
  ]);
});

test("a wrong choice or name gets a hint, and a secret's value is not repeated", async () => {
  await expect(param("{type: string, choices: [rolling]}", { set: { p: "roling" } })).rejects.toThrow(
    'did you mean "rolling"?',
  );
  await expect(param("{type: int, default: 1}", { set: { q: "1" } })).rejects.toThrow("has no such parameter");
  await expect(param("{type: int, secret: true}", { set: { p: "hunter2" } })).rejects.toThrow(/whole number$/);
});
