import assert from "node:assert/strict";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { projectRoot } from "../../test/support/tools.ts";
import { KEELHAUL, measure, secondsSince } from "../support/measure.ts";

/** A change that touches nothing, so that a real run of thousands of hosts needs no host. */
const ACTION = `import { defineAction, z } from "keelhaul";
export const mark = defineAction({
  name: "mark",
  input: z.strictObject({ mark: z.string() }),
  needs: () => [],
  describe: ({ mark }) => ({ summary: \`mark \${mark}\` }),
  inspect: async () => ({ state: "change", change: {}, data: undefined }),
  apply: async ({ mark }) => ({ stdout: mark }),
});`;

const PARKED = 5;

export default async function (bench) {
  const at = (...path) => join(bench.dir, ...path);
  const keelhaul = (args, options) => measure([...KEELHAUL, ...args], { cwd: bench.dir, ...options });
  mkdirSync(at("node_modules"));
  symlinkSync(projectRoot, at("node_modules/keelhaul"));
  bench.write("mark.mjs", ACTION);
  const hosts = { [`w-[1:${bench.scaled(5000)}]`]: { ansible_connection: "local" } };
  bench.write("inventory.yaml", { workers: { hosts } });
  const marks = Array.from({ length: 17 }, (_, index) => ({ mark: `${index} on \${{ host.name }}` }));
  const steps = [{ hosts: "workers", steps: marks }, { approve: "Go on?" }, { mark: "the end" }];
  bench.write("flow.yaml", { name: "long", actions: ["./mark.mjs"], steps });
  await keelhaul(["run", "flow.yaml", "--yes", "--state-dir", "parked"], { code: PARKED });
  const [id] = readdirSync(at("parked/runs"));
  const records = readFileSync(at("parked/runs", id, "journal.jsonl"), "utf8").split("\n").length - 2;

  async function resume() {
    rmSync(at(".keelhaul"), { recursive: true, force: true });
    cpSync(at("parked"), at(".keelhaul"), { recursive: true });
    const start = performance.now();
    async function read(input) {
      const begun = [];
      for await (const line of createInterface({ input })) {
        const { type, title } = JSON.parse(line);
        if (type === "step-started") begun.push({ title, seconds: secondsSince(start) });
      }
      return begun;
    }
    const { sample, output: begun } = await keelhaul(["resume", "--approve", "-o", "json"], { read });
    assert.deepEqual([begun.length, begun[1].title], [2, "mark the end"]);
    return { ...sample, seconds: begun[0].seconds };
  }

  await bench.compare({
    job: `Resume from ${records} records, to the first step`,
    ours: resume,
    goal: "2 s",
    met: (ours) => ours.seconds <= 2,
    runs: 5,
  });
}
