import { cpus, availableParallelism, loadavg, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { run } from "../test/support/processes.ts";
import { installPrograms, projectRoot } from "../test/support/tools.ts";
import { Bench } from "./support/bench.ts";
import { table } from "./support/table.ts";

/** Each is a file in rows/. The last four use the lab, and discard what it held. */
const ROWS = [
  "startup",
  "offline-plan",
  "resume",
  "commands",
  "gate",
  "apply",
  "large-cluster",
  "small-steps",
  "many-hosts",
  "install",
  "idle",
  "deadlock",
  "upgrade",
];

function refuse(problem) {
  console.error(`${problem}\nUsage: npm run bench -- [ROW...] [--runs N] [--scale FRACTION] [--no-baseline]`);
  console.error(`Rows: ${ROWS.join(", ")}`);
  process.exit(2);
}

function readArguments() {
  const options = { runs: { type: "string" }, scale: { type: "string" }, "no-baseline": { type: "boolean" } } as const;
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const [runs, scale] = [values.runs && Number(values.runs), Number(values.scale ?? 1)];
  const unknown = positionals.find((name) => !ROWS.includes(name));
  if (unknown) throw new Error(`There is no row "${unknown}".`);
  if (runs !== undefined && !(Number.isInteger(runs) && runs > 0)) throw new Error("--runs takes a number from 1 up.");
  if (!(scale > 0 && scale <= 1)) throw new Error("--scale takes a fraction above 0 and up to 1.");
  return { rows: positionals.length > 0 ? positionals : ROWS, runs, scale, baseline: !values["no-baseline"] };
}

const { rows, ...settings } = await Promise.resolve()
  .then(readArguments)
  .catch((error) => refuse(error.message));
const [load] = loadavg();
await installPrograms({ time: "time" });
await run(process.execPath, ["scripts/build.js"], { cwd: projectRoot });

const results = [];
for (const name of rows) {
  const bench = new Bench(settings, results);
  try {
    await (await import(`./rows/${name}.ts`)).default(bench);
  } catch (error) {
    console.error(`The row ${name} failed:`, error);
    results.push({ job: name, failed: true });
    process.exitCode = 1;
  } finally {
    await bench.close();
  }
}

const machine = `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
console.log(table(results, { judged: settings.scale === 1 }));
console.log(`\n${machine}, Node ${process.versions.node}. Load average at the start: ${load.toFixed(1)}.`);
