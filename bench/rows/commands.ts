import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { KEELHAUL, measureSaying } from "../support/measure.ts";

const times = (count: number, make: (index: number) => unknown) => Array.from({ length: count }, (_, i) => make(i));

const keelhaul = (says: RegExp, args: string[]) => () => measureSaying(says, [...KEELHAUL, ...args]);

/** An INI inventory with a file of variables for each worker. */
function inventoryOf(bench, hosts: number) {
  const lines = times(hosts, (index) => {
    const variables = `bmc_password: secret-${index}-word\nnode_labels: {zone: z${index % 3}}\n`;
    bench.write(`ini-${hosts}/host_vars/w${index}.invalid.yml`, variables);
    return `w${index}.invalid ansible_host=10.1.${index >> 8}.${index & 255}`;
  });
  const head = ["[all:vars]", "kubernetes_version=1.34.3", "[control_plane]", "cp.invalid", "[workers]"];
  return bench.write(`ini-${hosts}/inventory.ini`, [...head, ...lines].join("\n"));
}

/** Runs ten steps on each host, which makes about twenty records a host, and gives the state folder. */
async function recordedRun(bench, name: string, hosts: number) {
  const steps = times(10, (index) => ({ let: { text: `${index} on \${{ host.name }}` } }));
  const workflow = bench.write(`${name}/flow.yaml`, { steps: [{ hosts: "workers", steps }] });
  const workers = { hosts: { [`w-[1:${hosts}]`]: { ansible_connection: "local" } } };
  await keelhaul(/^Done/m, ["run", workflow, "--yes", "-i", bench.write(`${name}/inventory.yaml`, { workers })])();
  return join(bench.dir, name, ".keelhaul");
}

/** Each makes its input at a size, and gives the command to time. */
const CASES = [
  {
    job: (size) => `\`inventory\`, ${size} hosts with \`host_vars\``,
    size: 5000,
    make: (bench, size) =>
      keelhaul(new RegExp(`^w${size - 1}.invalid`, "m"), ["inventory", "-i", inventoryOf(bench, size)]),
  },
  {
    job: (size) => `\`plan install --offline\`, ${size} such hosts`,
    size: 2000,
    make: (bench, size) =>
      keelhaul(/^Steps: \d+ not read/m, ["plan", "install", "--offline", "-i", inventoryOf(bench, size)]),
  },
  {
    job: (size) => `\`run\`, ${size} tasks`,
    size: 1000,
    make(bench, size) {
      const task = (index) => [`t${index}`, { needs: index > 0 ? [`t${index >> 1}`] : [], assert: "1 < 2" }];
      const workflow = bench.write(`tasks-${size}.yaml`, { tasks: Object.fromEntries(times(size, task)) });
      return keelhaul(/^Done/m, ["run", workflow, "--yes", "--state-dir", join(bench.dir, "tasks")]);
    },
  },
  {
    job: (size) => `\`report\` of 10 steps on ${size} hosts`,
    size: 5000,
    make: async (bench, size) =>
      keelhaul(new RegExp(`<b>${size}</b>hosts`), [
        "report",
        "--state-dir",
        await recordedRun(bench, `run-${size}`, size),
      ]),
  },
  {
    job: (size) => `\`runs\`, ${size} past runs`,
    size: 1000,
    async make(bench, size) {
      const stateDir = await recordedRun(bench, `runs-${size}`, 5);
      const [first] = readdirSync(join(stateDir, "runs")).map((id) => join(stateDir, "runs", id));
      times(size - 1, (index) => cpSync(first, `${first}-${index}`, { recursive: true }));
      return keelhaul(new RegExp(`^RUN.*\n(.* done .*\n){${size}}$`), ["runs", "--state-dir", stateDir]);
    },
  },
];

export default async function (bench) {
  for (const { job, size, make } of CASES) {
    const few = bench.scaled(size / 10);
    await bench.compare({
      job: job(10 * few),
      ours: await make(bench, 10 * few),
      baseline: { name: "a tenth of the size", run: await make(bench, few) },
      goal: "time linear",
      met: (ours, tenth) => ours.seconds <= 10 * tenth.seconds,
      runs: 3,
      showsMemory: true,
    });
  }
}
