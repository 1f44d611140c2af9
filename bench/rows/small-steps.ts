import { sshJob } from "../support/ssh-job.ts";

export default async function (bench) {
  const steps = bench.scaled(50);
  const { keelhaul, ansible } = await sshJob(bench, { hosts: 5, steps });
  await bench.compare({
    job: `${steps} small steps on 5 hosts`,
    ours: keelhaul,
    baseline: { name: "ansible-playbook", run: ansible, runs: 2 },
    goal: "10× faster",
    met: (ours, theirs) => ours.seconds * 10 <= theirs.seconds,
    runs: 5,
  });
}
