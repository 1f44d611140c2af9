import { resolve } from "node:path";
import type { Action } from "../action.ts";
import { builtInActions } from "../actions/index.ts";
import type { Invocation } from "../engine/events.ts";
import { InvalidInput, type Problem } from "../errors.ts";
import { emptyInventory, type Inventory, loadInventory, secretValues, selectHosts } from "../inventory/index.ts";
import { replaceSecrets } from "../inventory/secrets.ts";
import { Secrets } from "../secrets.ts";
import { inReadingOrder, Loader } from "../workflow/loader.ts";
import { bindParams, missingParam } from "../workflow/params.ts";
import { portablePath, Sources } from "../workflow/sources.ts";
import type { Workflow } from "../workflow/types.ts";
import { inventoryPath, type Places, stateDirOf } from "./places.ts";

export interface TargetOptions extends Places {
  kubeconfig?: string;
  context?: string;
}

export interface LoadOptions extends TargetOptions {
  /** A built-in's name, or a path. */
  workflow: string;
  /** Parameters, as `--set` gives them. */
  set?: Record<string, unknown>;
  limit?: string;
  /** More actions, beside those that the workflow imports itself. */
  actions?: Action[];
}

/** The hosts and cluster that a command is aimed at. */
export interface Target {
  inventory: Inventory;
  secrets: Secrets;
  stateDir: string;
  kubeconfig?: string;
  context?: string;
}

/** A workflow with all that it needs, checked and ready to plan or run. */
export interface Job extends Target {
  workflow: Workflow;
  params: Record<string, unknown>;
  limit?: Set<string>;
  loader: Loader;
  invocation: Invocation;
}

export function loadTarget(options: TargetOptions): Target {
  const path = inventoryPath(options);
  const inventory = path ? loadInventory(path) : emptyInventory();
  const kubeconfig = options.kubeconfig && resolve(options.kubeconfig);
  return {
    inventory,
    secrets: secretsOf(inventory),
    stateDir: stateDirOf(options),
    kubeconfig,
    context: options.context,
  };
}

function secretsOf(inventory: Inventory): Secrets {
  const secrets = new Secrets();
  const values = secretValues(inventory);
  // Labelled by variable, so that an undo that holds one can be filled in again after a crash.
  for (const { vars } of values.length > 0 ? [inventory, ...inventory.hosts.values()] : []) {
    for (const [name, value] of Object.entries(vars)) {
      let number = 0;
      replaceSecrets(name, value, (secret) => {
        secrets.add(secret, number++ === 0 ? name : `${name}.${number}`);
        return secret;
      });
    }
  }
  for (const value of values) secrets.add(value);
  return secrets;
}

export function createLoader(inventory?: Inventory, actions: Action[] = [], sources = new Sources()): Loader {
  return new Loader({
    actions: new Map([...builtInActions, ...actions].map((action) => [action.name, action])),
    sources,
    inventory,
  });
}

export interface Earlier {
  /** The run or saved plan whose parameters count where none is given now. */
  invocation?: Invocation;
  /** The files as they were. */
  sources?: Sources;
  /** With no inventory, what only an inventory or `--set` could give is not asked for. */
  alone?: boolean;
  /** Secret parameters are not asked for: an undo that needs one says so itself. */
  lenient?: boolean;
}

/** Reads and checks everything, and throws every mistake at once. It contacts nothing. */
export async function load(options: LoadOptions, earlier: Earlier = {}): Promise<Job> {
  const problems: Problem[] = [];
  async function collecting<T>(work: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error;
      problems.push(...error.problems);
      return undefined;
    }
  }

  const target = await collecting(() => loadTarget(options));
  const inventory = target?.inventory ?? emptyInventory();
  const alone = !target || (earlier.alone === true && inventory.files.length === 0);
  const loader = createLoader(alone ? undefined : inventory, options.actions, earlier.sources);
  const read = await collecting(() => loader.read(options.workflow, process.cwd()));
  if (!read) throw new InvalidInput(problems);
  const { workflow } = read;
  problems.push(...read.problems, ...workflow.hostless.map(({ position, message }) => ({ message, at: position })));

  const secrets = target?.secrets ?? new Secrets();
  const given = { set: options.set ?? {}, environment: process.env, inventory };
  const secretNames = [...workflow.params].filter(([, { secret }]) => secret).map(([name]) => name);
  const recorded = Object.entries(earlier.invocation?.params ?? {}).map(([name, value]) => [
    name,
    secrets.restore(value),
  ]);
  const bound = bindParams(workflow, { ...given, recorded: Object.fromEntries(recorded) });
  problems.push(...bound.problems, ...(alone || earlier.lenient ? [] : bound.missing));
  for (const name of secretNames) secrets.addAll(bound.values[name], `params.${name}`);
  for (const [name, param] of workflow.params) {
    const value = bound.values[name];
    if (param.type === "workflow" && value) await collecting(() => loader.load(value as string, process.cwd()));
    const wasGiven = earlier.invocation?.secretParams.includes(name) || recorded.some(([key]) => key === name);
    if (wasGiven && !earlier.lenient && value !== undefined && !bound.explicit.includes(name)) {
      problems.push({
        ...missingParam(name, param),
        message: `parameter ${name} holds a secret, so it was not stored: give it again`,
      });
    }
  }
  const limit =
    options.limit === undefined || alone ? undefined : await collecting(() => limitOf(inventory, options.limit ?? ""));
  if (!target || problems.length > 0) throw new InvalidInput(inReadingOrder(problems));

  const explicit = bound.explicit.filter((name) => !secretNames.includes(name));
  const invocation: Invocation = {
    workflow: portablePath(workflow.file),
    inventory: inventoryPath(options),
    params: Object.fromEntries(explicit.map((name) => [name, bound.values[name]])),
    secretParams: secretNames.filter((name) =>
      [...bound.explicit, ...(earlier.invocation?.secretParams ?? [])].includes(name),
    ),
    limit: options.limit,
    kubeconfig: target.kubeconfig,
    context: target.context,
  };
  return { ...target, workflow, params: bound.values, limit, loader, invocation };
}

function limitOf(inventory: Inventory, pattern: string): Set<string> {
  const hosts = selectHosts(inventory, pattern);
  if (hosts.length === 0) throw new InvalidInput(`--limit ${pattern} matches no host`);
  return new Set(hosts.map(({ name }) => name));
}
