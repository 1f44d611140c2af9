import { once } from "node:events";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { Argument, Command, Option } from "commander";
import { buildOnce } from "../support/setup-api.ts";
import { fetchKubeconfig, labEnvironment } from "./clients.ts";
import { FAULTS } from "./faults/index.ts";
import { waitForCluster } from "./health.ts";
import { DEFAULT_VERSION, inventoryFile, kubeconfigFile } from "./layout.ts";
import { down } from "./lifecycle.ts";
import { spawnInLab } from "./network.ts";
import { powerCycle, powerOff } from "./power.ts";
import { restore, save } from "./snapshots.ts";
import { sshArguments } from "./ssh.ts";
import { useLab } from "./states.ts";

/** Runs a program on the lab's network as if it had been typed here: same terminal, folder, signals and exit code. */
async function handOver(program, args, env = process.env) {
  const child = spawnInLab(program, args, { stdio: "inherit", env, cwd: process.env.INIT_CWD });
  // A terminal sends its Ctrl-C to the child too, and a second one would mean something else.
  process.on("SIGINT", () => process.stdin.isTTY || child.kill("SIGINT"));
  for (const signal of ["SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
  const [code, signal] = await once(child, "exit");
  process.exitCode = code ?? 128 + constants.signals[signal];
}

function printPath(file, otherwise) {
  if (!existsSync(file)) throw new Error(otherwise);
  console.log(file);
}

const lab = new Command("npm run lab --")
  .description("Five real hosts on this machine. See docs/lab.md.")
  .enablePositionalOptions();
const verb = (usage, description) => lab.command(usage).description(description);

verb("up", "start blank hosts, or a cluster, in place of whatever the lab held")
  .addOption(new Option("--installed", "a cluster installed by keelhaul").conflicts(["byTheBook", "kubespray"]))
  .addOption(new Option("--by-the-book", "a cluster made with kubeadm init and join").conflicts("kubespray"))
  .option("--kubespray", "a cluster laid out as kubespray leaves it")
  .option("--version <version>", "of Kubernetes", DEFAULT_VERSION)
  .action(async ({ installed, byTheBook, kubespray, version }) => {
    const state = (installed && "installed") || (byTheBook && "by-the-book") || (kubespray && "kubespray") || "blank";
    if (installed) await buildOnce();
    await useLab(state, { version, stdio: ["ignore", 2, 2] });
    console.error(`The lab is up (${state}). Its inventory is ${inventoryFile}`);
  });
verb("inventory", "print the inventory's path").action(() =>
  printPath(inventoryFile, "The lab is not up. Start it with: npm run lab -- up"),
);
verb("kubeconfig", "print the path of an admin kubeconfig").action(async () => {
  await fetchKubeconfig();
  printPath(kubeconfigFile, "The lab has no cluster. Start one with: npm run lab -- up --installed");
});
verb("exec <command> [args...]", "run a command on the lab's network, with kubectl set up")
  .passThroughOptions()
  .action(async (command, args) => {
    await fetchKubeconfig();
    await handOver(command, args, await labEnvironment());
  });
verb("ssh <host> [command...]", "log in to a host, as a user with sudo")
  .passThroughOptions()
  .action((host, command) => handOver("ssh", [...sshArguments(host), ...command]));
verb("power-cycle [hosts...]", "cut the power of some hosts or all, boot them, and wait for SSH").action((hosts) =>
  powerCycle(...hosts),
);
verb("power-off <hosts...>", "cut the power and leave it off").action((hosts) => powerOff(...hosts));
verb("break", "set up a fault, and return once it has set in")
  .addArgument(new Argument("<fault>").choices(Object.keys(FAULTS)))
  .option("--group <groups...>", "apiservice-deadlock: the API groups; metrics.k8s.io if absent")
  .option("--running", "apiservice-deadlock: the backend is 1/1 Running, and only its discovery fails")
  .option("--no-power-cut", "apiservice-deadlock: restart only the controller managers")
  .option("--hosts <hosts...>", "expired-certs, kubelet-disabled: these hosts instead of all")
  .action((fault, { group, ...options }) =>
    FAULTS[fault]({ ...options, groups: group?.flatMap((list) => list.split(",")) }),
  );
verb("wait", "wait until the cluster is healthy").action(() => waitForCluster());
verb("save <name>", "save a snapshot").action((name) => save(name));
verb("restore <name>", "boot a snapshot, and wait for SSH").action((name) => restore(name));
verb("down", "remove the lab; the cache and snapshots stay").action(() => down());

try {
  await lab.parseAsync();
} catch (error: any) {
  console.error(error.message);
  process.exitCode = 1;
}
