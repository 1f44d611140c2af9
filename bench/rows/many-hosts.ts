import { sshJob } from "../support/ssh-job.ts";
import { peakOfTree } from "../support/tree-memory.ts";

export default async function (bench) {
  const hosts = bench.scaled(200);
  const { keelhaul, ansible } = await sshJob(bench, { hosts, steps: 10 });
  const withSsh = Math.round(await peakOfTree((watch) => keelhaul({ watch })));
  await bench.compare({
    job: `10 steps on ${hosts} hosts (${withSsh} MB with all its ssh processes)`,
    ours: keelhaul,
    baseline: { name: "ansible-playbook", run: ansible, runs: 1 },
    goal: "10× faster, under 300 MB",
    met: (ours, theirs) => ours.seconds * 10 <= theirs.seconds && ours.megabytes < 300,
    runs: 3,
    showsMemory: true,
  });
}
