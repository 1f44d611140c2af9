import { KEELHAUL, measureSaying } from "../support/measure.ts";

const fiveSteps = (number) => [
  { run: `echo ${number}` },
  {
    id: `file${number}`,
    file: { path: `/etc/${number}.conf`, content: "name=${{ host.name }}\nlevel=${{ host.vars.level }}\n" },
  },
  { if: `steps.file${number}.changed`, run: `systemctl restart unit${number}` },
  { probe: `test -e /run/${number}` },
  { run: `echo "$ADDRESS" ${number}`, env: { ADDRESS: "${{ host.address }}" } },
];

export default async function (bench) {
  const tasks = [0, 1, 2, 3, 4].map((task) => [
    `task${task}`,
    {
      needs: task > 0 ? [`task${task - 1}`] : [],
      hosts: "workers",
      steps: [0, 1].flatMap((half) => fiveSteps(2 * task + half)),
    },
  ]);
  const workflow = bench.write("flow.yaml", { name: "wide", tasks: Object.fromEntries(tasks) });
  const planOn = (hosts) => {
    const workers = { vars: { level: 2 }, hosts: { [`w-[1:${hosts}].invalid`]: null } };
    const command = [...KEELHAUL, "plan", workflow, "--offline", "-i", bench.write(`${hosts}.yaml`, { workers })];
    const counted = new RegExp(`Steps: ${20 * hosts} to change, ${30 * hosts} not read`);
    return () => measureSaying(counted, command);
  };
  const few = bench.scaled(500);
  await bench.compare({
    job: `Offline plan, ${10 * few} hosts × 50 steps`,
    ours: planOn(10 * few),
    baseline: { name: `${few} hosts`, run: planOn(few) },
    goal: "3 s; time and memory linear",
    met: (ours, tenth) => ours.seconds <= Math.min(3, 10 * tenth.seconds) && ours.megabytes <= 10 * tenth.megabytes,
    runs: 5,
    showsMemory: true,
  });
}
