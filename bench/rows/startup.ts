import { join } from "node:path";
import { projectRoot } from "../../test/support/tools.ts";
import { KEELHAUL, measureSaying } from "../support/measure.ts";

const inventory = ["-i", join(projectRoot, "inventory.example.yaml")];
const COMMANDS = [
  { job: "`--help`", args: ["--help"], says: /Usage: keelhaul/ },
  {
    job: "`validate` of the starter workflow",
    args: ["validate", join(projectRoot, "workflows/files/starter/hello.yaml"), ...inventory],
    says: /No mistakes/,
  },
  { job: "`validate install`, with all its parts", args: ["validate", "install", ...inventory], says: /No mistakes/ },
];

export default async function (bench) {
  for (const { job, args, says } of COMMANDS) {
    await bench.compare({
      job,
      ours: () => measureSaying(says, [...KEELHAUL, ...args]),
      baseline: { name: "`node -e 0`", run: () => measureSaying(/^$/, [process.execPath, "-e", "0"]) },
      goal: "within 2.5×",
      met: (ours, theirs) => ours.seconds <= 2.5 * theirs.seconds,
      runs: 21,
      warmUp: true,
    });
  }
}
