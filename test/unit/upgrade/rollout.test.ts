import { join } from "node:path";
import { expect, test } from "vitest";
import { rig } from "../../support/rig.ts";

const part = (name) => JSON.stringify(join(import.meta.dirname, "../../../workflows/parts", name));

const inventory = `all: {vars: {ansible_connection: local}}
workers:
  hosts: {h1: {rack: 1}, h2: {rack: b}, h3: {rack: 1}, h4: {rack: 1}, h5: {}}`;

const split = (names, options) => `name: flow
steps:
  - {id: split, uses: ${part("batches.yaml")}, with: {names: [${names}], ${options}}}
  - do: \${{ toJson(steps.split.outputs.batches) }}`;

test.each([
  ["", [["h1"], ["h2"], ["h3"], ["h4"]]],
  ["batch_size: 3", [["h1", "h2", "h3"], ["h4"]]],
  ["batch_by: rack", [["h1", "h3", "h4"], ["h2"]]],
  ["batch_by: rack, batch_size: 2", [["h1", "h3"], ["h4"], ["h2"]]],
])("batches with {%s}", async (options, batches) => {
  const { run, log } = rig(split("h1, h2, h3, h4", options), { inventory });
  await run();
  expect(log).toEqual([JSON.stringify(batches)]);
});

test("a host with no rack is refused", async () => {
  const { run, log, events } = rig(split("h1, h5", "batch_by: rack"), { inventory });
  await run();
  expect([log, JSON.stringify(events.at(-1))]).toEqual([[], expect.stringContaining("h5 has no variable rack")]);
});

test("in a plan, hosts share a line whichever batch they are in", async () => {
  const flow = `name: flow
steps:
  - {each: [[h1], [h2, h3], [h4]], hosts: "\${{ item }}", do: "work on \${{ host.name }}"}`;
  const { lines } = await rig(flow, { inventory }).plan({ offline: true });
  expect(lines).toMatchObject([{ title: "do work on <host>", hosts: ["h1", "h2", "h3", "h4"] }]);
});
