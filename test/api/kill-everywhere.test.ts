import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startApiServer } from "../support/api-server.ts";
import { workspace } from "../support/workspace.ts";

const killedRun = join(import.meta.dirname, "../support/killed-run.js");

// Every kind of undo: the four times of `defer`, `suspend`, `drain`, a reverted patch, and those of `recover`.
const FLOW = `
tasks:
  work:
    hosts: localhost
    steps:
      - defer: {run: echo always >> "$HERE/log"}
      - {defer: {run: echo success >> "$HERE/log"}, when: success}
      - {defer: {run: echo failure >> "$HERE/log"}, when: failure}
      - {defer: {run: echo later >> "$HERE/log"}, when: later}
      - drain: node-1
      - suspend: {kind: ConfigMap, namespace: default, name: held}
      - patch: {kind: ConfigMap, namespace: default, name: tuned, merge: {data: {level: high}}, revert: always}
      - id: made
        run: echo make >> "$HERE/log"; echo value
      - assert: steps.made.stdout == "value\\n"
      - wait: {kind: ConfigMap, namespace: default, name: held, absent: true}
        timeout: 10s
      - id: conf
        file: {path: "\${{ run.state_dir }}/../conf", content: "\${{ steps.made.stdout }}"}
      - if: steps.conf.changed
        run: echo reload >> "$HERE/log"
  check:
    needs: work
    hosts: localhost
    probe: test -e "$HERE/mended"
    check: true
    recover:
      - defer: {run: echo after-mend >> "$HERE/log"}
      - run: echo mend >> "$HERE/log"; touch "$HERE/mended"
`;

let api;
const get = async (path) => (await api.request("GET", `/api/v1/${path}`)).body;

beforeAll(async () => {
  api = await startApiServer();
  await api.request("POST", "/api/v1/nodes", { metadata: { name: "node-1" } });
  for (const name of ["held", "tuned"]) {
    const metadata = { name, labels: { app: name } };
    await api.request("POST", "/api/v1/namespaces/default/configmaps", { metadata, data: { level: "low" } });
  }
});
afterAll(() => api?.stop());

async function endState(space) {
  const { items } = await get("configmaps");
  const ours = items.filter(({ metadata }) => metadata.namespace === "default" || metadata.name.includes("keelhaul"));
  const { spec, metadata } = await get("nodes/node-1");
  const end = JSON.parse(space.lines(space.journal()).at(-1));
  return {
    log: space.lines("log"),
    conf: space.read("conf"),
    maps: ours.map(({ metadata: { name, labels }, data }) => ({ name, labels, data })),
    node: [spec.unschedulable, metadata.annotations],
    end: [end.status, end.leftovers.map(({ state }) => state)],
  };
}

test("killed at every journal record, a resume runs each command once and ends in the same state", {
  timeout: 400_000,
}, async () => {
  const env = { KUBECONFIG: api.kubeconfig };
  const whole = workspace({ "flow.yaml": FLOW });
  const { stdout, output } = await whole.start(["0"], env, killedRun).ended;
  const records = Number(stdout);
  expect(records, output).toBeGreaterThan(60);
  const expected = await endState(whole);
  expect(expected).toEqual({
    log: ["make", "reload", "success", "always", "mend", "after-mend"],
    conf: "value\n",
    maps: ["held", "tuned"].map((name) => ({ name, labels: { app: name }, data: { level: "low" } })),
    node: [undefined, undefined],
    end: ["done", ["kept"]],
  });

  for (let record = 1; record < records; record++) {
    const space = workspace({ "flow.yaml": FLOW });
    expect((await space.start([String(record)], env, killedRun).ended).signal).toBe("SIGKILL");
    const last = space.lines(space.journal()).at(-1);
    const resumed = await space.keelhaul(["resume"], env);
    expect(await endState(space), `killed after ${last}\n${resumed.output}`).toEqual(expected);
  }
});
