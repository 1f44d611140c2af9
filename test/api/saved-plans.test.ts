import { cpSync, existsSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startApiServer } from "../support/api-server.ts";
import { workspace } from "../support/workspace.ts";

let api;
beforeAll(async () => void (api = await startApiServer()));
afterAll(() => api?.stop());

const FLOW = `
params:
  level: {type: int, default: 1}
  password: {type: string, secret: true}
  name: {type: string}
  folder: {type: string}
tasks:
  host:
    hosts: workers
    steps:
      - file: {path: "\${{ params.folder }}/app.conf", template: app.conf.in}
      - file: {path: "\${{ params.folder }}/login", content: "\${{ toBase64(params.password) }}"}
      - file: {path: "\${{ params.folder }}/same", content: same}
  object:
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "\${{ params.name }}", namespace: default}, data: {a: new}}
`;
const password = { KEELHAUL_PARAM_PASSWORD: "hunter2-hunter2" };
let plans = 0;

async function saved() {
  const name = `saved-${++plans}`;
  const host = workspace({ "app.conf": "level=0\n", login: "old", same: "same" });
  const inventory = `workers: {hosts: {h1: {ansible_connection: local}}}\nall: {vars: {name: ${name}, folder: "${host.folder}"}}`;
  const space = workspace({
    "flow.yaml": FLOW,
    "app.conf.in": "level=${{ params.level }}\n",
    "inventory.yaml": inventory,
  });
  const env = { ...password, KUBECONFIG: api.kubeconfig };
  const made = await space.keelhaul(["plan", "flow.yaml", "--out", "plan.json", "--set", "level=2"], env);
  expect(made, made.output).toMatchObject({ code: 0, stdout: expect.stringContaining("+level=2") });
  return { ...space, host, name, env, made };
}

test("a saved plan holds no secret, and runs later from another folder", async () => {
  const space = await saved();
  expect(space.read("plan.json") + space.made.output).not.toMatch(/hunter2|aHVudGVy/);
  expect(JSON.parse(space.read("plan.json")).format).toBe(1);
  expect((await space.keelhaul(["report", "plan.json"])).stdout).toMatch(/^<!doctype html>[^]*level=2/i);
  const elsewhere = workspace();
  cpSync(space.folder, elsewhere.folder, { recursive: true });
  space.write("flow.yaml", "gone");
  const { code, output } = await elsewhere.keelhaul(["run", "plan.json", "--yes"], space.env);
  expect({ code, conf: space.host.read("app.conf") }, output).toEqual({ code: 0, conf: "level=2\n" });
  expect((await elsewhere.keelhaul(["plan", "flow.yaml", "--exit-code", "--set", "level=2"], space.env)).code).toBe(0);
  expect((await elsewhere.keelhaul(["plan", "flow.yaml", "--exit-code"], space.env)).code).toBe(3);
});

test.each([
  ["the file flow.yaml", (s) => s.write("flow.yaml", FLOW.replace("new", "newer"))],
  ["the file app.conf.in", (s) => s.write("app.conf.in", "other")],
  [
    "the inventory's host h1",
    (s) => s.write("inventory.yaml", s.read("inventory.yaml").replace("local}", "local, rack: a}")),
  ],
  ["the parameter password", (s) => (s.env.KEELHAUL_PARAM_PASSWORD = "another-password")],
  ["app.conf: what it would overwrite", (s) => s.host.write("app.conf", "edited by hand")],
  ["a file or object that holds a secret", (s) => s.host.write("login", "edited by hand")],
  ["same: ", (s) => s.host.write("same", "no longer")],
  ["ConfigMap default/saved", (s) => api.kubectl("create", "configmap", s.name, "--from-literal=b=theirs")],
])("the run is refused, naming %s", async (named, change) => {
  const space = await saved();
  await change(space);
  const before = space.host.read("app.conf");
  const { code, stderr } = await space.keelhaul(["run", "plan.json", "--yes"], space.env);
  expect({ code, stderr }).toEqual({ code: 4, stderr: expect.stringContaining(named) });
  expect([space.host.read("app.conf"), existsSync(space.path(".keelhaul"))]).toEqual([before, false]);
});

test("a plan or a journal of one cluster is refused on another", async ({ onTestFinished }) => {
  const other = await startApiServer();
  onTestFinished(() => other.stop());
  const space = await saved();
  const wrong = { ...space.env, KUBECONFIG: other.kubeconfig };
  expect(await space.keelhaul(["run", "plan.json", "--yes"], wrong)).toMatchObject({
    code: 4,
    stderr: expect.stringContaining("CA"),
  });
  space.write("stops.yaml", "steps: [{get: {kind: Namespace}}, {assert: 'false'}]");
  expect((await space.keelhaul(["run", "stops.yaml", "--yes"], space.env)).code).toBe(1);
  expect(await space.keelhaul(["resume"], wrong)).toMatchObject({ code: 4, stderr: expect.stringContaining("CA") });
});

test("status churn is no difference, and another format is refused", async () => {
  const manifest = (replicas) =>
    `steps: [{apply: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: churn, namespace: default}, spec: {minAvailable: ${replicas}}}}]`;
  const space = workspace({ "one.yaml": manifest(1), "two.yaml": manifest(2) });
  const keelhaul = (...args) => space.keelhaul([...args, "--kubeconfig", api.kubeconfig]);
  await keelhaul("run", "one.yaml", "--yes");
  await keelhaul("plan", "two.yaml", "--out", "plan.json");
  await api.kubectl(
    "patch",
    "pdb",
    "churn",
    "--subresource=status",
    "--type=merge",
    "-p",
    '{"status":{"expectedPods":3}}',
  );
  expect(await keelhaul("run", "plan.json", "--yes")).toMatchObject({ code: 0 });
  space.write("plan.json", space.read("plan.json").replace('"format": 1', '"format": 9'));
  expect(await keelhaul("run", "plan.json", "--yes")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("format 9"),
  });
});
