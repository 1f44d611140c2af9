import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Argument, Command, Option } from "commander";
import { packageRoot } from "../package-root.ts";
import { print } from "../report/print.ts";
import { stateDirOf } from "../runtime/places.ts";
import type { Flags, Handler } from "./flags.ts";

const collect = (value: string, earlier: string[] = []) => [...earlier, value];
const TEXT_OR_JSON = ["text", "json"];

/** These show what is owed in their own way. */
const QUIET_ABOUT_OWED = new Set(["run", "plan", "resume", "undo"]);

/** Each command's file is loaded only when it runs. */
export function createProgram(signal: AbortSignal, done: (code: number) => void): Command {
  const { version } = JSON.parse(readFileSync(join(packageRoot, "package.json"), "utf8")) as { version: string };
  const program = new Command("keelhaul")
    .description("Installs, upgrades and recovers Kubernetes and OpenShift clusters.")
    .version(version)
    .exitOverride()
    .addHelpText(
      "after",
      "\nExit codes: 0 done, 1 failed, 2 invalid input, 3 changes pending, 4 refused, 5 parked, 130 interrupted",
    );

  function command(
    usage: string,
    about: string,
    load: () => Promise<{ default: Handler<never> }>,
    formats = TEXT_OR_JSON,
  ) {
    const own = program.command(usage).description(about);
    return own
      .optionsGroup("Common options:")
      .option("-i, --inventory <path>", "an Ansible inventory (default: ./inventory.yaml, .yml or .ini)")
      .option("--set <key=value>", "a parameter; key=@file reads a file", collect)
      .option("--limit <pattern>", "run steps only on these hosts")
      .option("--kubeconfig <path>", "credentials for the API")
      .option("--context <name>", "the context in them")
      .option("--state-dir <path>", "where runs are recorded (default: .keelhaul beside the inventory)")
      .addOption(new Option("-o, --output <format>", "the form of the output").choices(formats).default("text"))
      .optionsGroup("Options:")
      .action(async () => {
        const flags = own.opts<Flags>();
        const stateDir = stateDirOf(flags);
        if (!QUIET_ABOUT_OWED.has(own.name()) && existsSync(stateDir))
          (await import("./owed.ts")).sayWhatIsOwed(stateDir);
        done(await (await load()).default(own.args, flags as never, signal));
      });
  }

  const planFormats = [...TEXT_OR_JSON, "markdown", "mermaid", "html"];
  const forceLock = ["--force-lock", "go on when no majority of the control planes can be locked"] as const;
  const verbose = ["-v, --verbose", "show whole scripts and files in the plan"] as const;
  command(
    "run <workflow>",
    "plan, show, ask and run a built-in workflow, a file or a saved plan",
    () => import("./run.ts"),
  )
    .option("-y, --yes", "run at once, without the preview and its question")
    .option("--dry-run", "the same as `plan`")
    .option(...forceLock)
    .option(...verbose);
  command("plan <workflow>", "show what a run would do, and change nothing", () => import("./plan.ts"), planFormats)
    .option("--offline", "contact nothing")
    .option("--out <file>", "save the plan, for `run FILE`")
    .option("--exit-code", "exit with 3 if changes are pending")
    .option(...verbose);
  command("resume [run]", "finish a stopped run (default: the latest)", () => import("./resume.ts"))
    .option("--approve", "agree to what the run is parked on")
    .option("--skip <host>", "go on without this host", collect)
    .option("--workflow <file>", "use this corrected workflow instead of the one that the run began with")
    .addOption(new Option("--rerun", "run a step again whose outcome is unknown").conflicts("assumeDone"))
    .option("--assume-done", "take such a step as finished")
    .option("-y, --yes", "accepted as for `run`; a resume asks nothing")
    .option(...forceLock);
  command("undo [run]", "only put back what a stopped run still owes", () => import("./undo.ts"))
    .option("--kept", "also undo what it kept on purpose, such as a cordon")
    .option("-y, --yes", "accepted as for `run`; an undo asks nothing")
    .option(...forceLock);
  const saved = [
    "--from <path>",
    "judge saved objects once: kubectl output, a cluster-info dump or a must-gather",
  ] as const;
  command("wait [kind[/name]...]", "wait until objects are ready, or say why they are not", () => import("./wait.ts"))
    .option("-n, --namespace <name>", "default: the context's")
    .addOption(new Option("-A, --all-namespaces", "in every namespace").conflicts("namespace"))
    .option("-l, --selector <labels>", "a label selector")
    .addOption(new Option("--field-selector <fields>", "a field selector").conflicts("from"))
    .option("--count <n>", "exactly this many match, and all are ready")
    .addOption(new Option("--at-least <n>", "this many are ready").conflicts("count"))
    .option("--on-nodes <a,b>", "a ready one is on each of these nodes")
    .option("--until <expression>", "CEL over `object`, instead of the kind's rule")
    .option("--fail-if <expression>", "CEL over `object` that ends the wait at once")
    .addOption(new Option("--stable-for <duration>", "it must hold this long without a break").conflicts("from"))
    .addOption(new Option("--absent", "wait until nothing matches").conflicts(["count", "atLeast", "onNodes", "until"]))
    .option("--timeout <duration>", "0s judges once", "5m")
    .option(...saved);
  command(
    "diagnose",
    "find the root causes of a cluster's faults; changes nothing",
    () => import("./diagnose.ts"),
  ).option(...saved);
  command("validate [workflows...]", "check workflows and the inventory", () => import("./validate.ts"));
  command("inventory", "print the resolved inventory", () => import("./inventory.ts")).option(
    "--show-secrets",
    "print passwords and tokens too",
  );
  command("list [workflow]", "list the built-in workflows, or one workflow's parameters", () => import("./list.ts"));
  command(
    "cache",
    "download what `install` and `upgrade` need, for hosts with no internet",
    () => import("./cache.ts"),
  ).option("--arch <a,b>", "the hosts' architectures: amd64, arm64", "amd64");
  command("schema", "print the JSON Schema of a workflow", () => import("./schema.ts"));
  command("runs", "list the recorded runs", () => import("./runs.ts"));
  command("report [run]", "make an HTML page of a run or a saved plan", () => import("./report.ts"), [
    "text",
    "html",
  ]).option("--out <file>", "where to write it (default: standard output, or on a terminal the state folder)");
  command("init [folder]", "write a starter inventory and workflow", async () => ({
    default: (await import("./init.ts")).init,
  }));
  command(
    "copy <workflow> [folder]",
    "copy a built-in workflow and its parts out, to edit (default: ./workflows)",
    async () => ({
      default: (await import("./init.ts")).copy,
    }),
  );
  program
    .command("completion")
    .description("print a shell's completion script")
    .addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"]))
    .action(async (shell: string) => print((await import("./completion.ts")).completionScript(program, shell)));
  return program;
}
