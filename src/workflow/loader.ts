import { existsSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Action } from "../action.ts";
import { describeProblem, InvalidInput, messageOf, type Problem } from "../errors.ts";
import { suggest } from "../source/suggest.ts";
import { isRecord } from "../source/values.ts";
import { parseYaml } from "../source/yaml.ts";
import { importModule } from "./import-module.ts";
import { readWorkflow } from "./read-workflow.ts";
import { type Library, Reader } from "./reader.ts";
import { constructs, stepOptions } from "./schema.ts";
import { builtInNames, locateWorkflow } from "./sources.ts";
import type { Workflow } from "./types.ts";

export interface Loaded {
  /** Whole only if there are no problems. */
  workflow: Workflow;
  problems: Problem[];
}

/** Loads workflows, each file once. */
export class Loader {
  readonly library: Library;
  /** Users' action modules, each with its fault if it could not be imported. */
  readonly modules = new Map<string, string | undefined>();
  private readonly loaded = new Map<string, Loaded>();
  /** Named, but not imported yet. Reading is synchronous, so it starts again once they are. */
  private readonly wanted = new Set<string>();

  constructor(library: Library) {
    this.library = library;
  }

  /** Throws only if the file cannot be read or parsed. */
  async read(name: string, folder: string): Promise<Loaded> {
    for (;;) {
      const loaded = this.readFile(name, folder, []);
      if (this.wanted.size === 0) return loaded;
      for (const path of this.wanted) await this.importActions(path);
      this.wanted.clear();
    }
  }

  async load(name: string, folder: string): Promise<Workflow> {
    return whole(await this.read(name, folder));
  }

  private readFile(name: string, folder: string, callers: string[]): Loaded {
    const file = locateWorkflow(name, folder);
    const known = this.loaded.get(file);
    if (known) return known;
    if (callers.includes(file)) {
      const cycle = [...callers.slice(callers.indexOf(file)), file].map((path) => basename(path));
      throw new InvalidInput(`these workflows use each other in a cycle: ${cycle.join(" → ")}`);
    }
    if (!this.library.sources.has(file)) {
      const ending = [".yaml", ".yml"].find((each) => existsSync(file + each));
      const likely = ending ? `did you mean "${name}${ending}"?` : suggest(name, builtInNames());
      const hint = likely ?? "`keelhaul list` shows the built-in ones";
      throw new InvalidInput({ message: `"${name}" is neither a built-in workflow nor a file`, hint });
    }
    const [document, second] = parseYaml(this.library.sources.read(file), file, { version: "1.2" });
    if (!document) throw new InvalidInput({ message: "this file is empty", at: { file } });
    if (second) throw new InvalidInput({ message: "a workflow is one YAML document", at: second.positionOf([]) });

    const reader = new Reader(document, emptyWorkflow(file), this.library);
    this.findModules(reader);
    // It is read again once its modules are here.
    if (this.wanted.size > 0 && callers.length === 0) return { workflow: reader.workflow, problems: [] };
    readWorkflow(reader, (used, from) => whole(this.readFile(used, from, [...callers, file])));
    const loaded = { workflow: reader.workflow, problems: reader.problems };
    if (this.wanted.size === 0) this.loaded.set(file, loaded);
    return loaded;
  }

  private findModules(reader: Reader): void {
    const listed = reader.at(["actions"]);
    for (const [index, name] of (Array.isArray(listed) ? listed : []).entries()) {
      const path = resolve(dirname(reader.workflow.file), String(name));
      if (!this.modules.has(path)) this.wanted.add(path);
      const fault = this.modules.get(path);
      if (fault) reader.complain(["actions", index], `${path}: ${fault}`);
    }
  }

  private async importActions(path: string): Promise<void> {
    const { actions, sources } = this.library;
    try {
      sources.read(path);
      const exported = new Set(Object.values(await importModule(pathToFileURL(path).href)).flat());
      const found = [...exported].filter((value): value is Action => isRecord(value) && "inspect" in value);
      if (found.length === 0) throw new Error("it exports no action");
      for (const action of found) {
        const { name } = action;
        if ((actions.get(name) ?? action) !== action || name in stepOptions || name in constructs)
          throw new Error(`"${name}" is taken`);
        actions.set(name, action);
      }
      this.modules.set(path, undefined);
    } catch (error) {
      this.modules.set(path, messageOf(error).replace(`${path}: `, ""));
    }
  }
}

function whole({ workflow, problems }: Loaded): Workflow {
  if (problems.length > 0) throw new InvalidInput(inReadingOrder(problems));
  return workflow;
}

export function inReadingOrder(problems: Problem[]): Problem[] {
  const distinct = [...new Map(problems.map((problem) => [describeProblem(problem), problem])).values()];
  return distinct.sort(
    ({ at: a }, { at: b }) =>
      (a?.file ?? "").localeCompare(b?.file ?? "") ||
      (a?.line ?? 0) - (b?.line ?? 0) ||
      (a?.column ?? 0) - (b?.column ?? 0),
  );
}

function emptyWorkflow(file: string): Workflow {
  return {
    name: basename(file).replace(/\.\w+$/, ""),
    file,
    params: new Map(),
    vars: new Map(),
    tasks: [],
    writtenAsSteps: false,
    outputs: new Map(),
    hostless: [],
    usesCluster: false,
    changes: false,
    size: 0,
    unmet: new Map(),
  };
}
