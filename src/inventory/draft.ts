import { InvalidInput, type Position, type Problem } from "../errors.ts";
import { limits } from "../source/limits.ts";
import { expandHosts } from "./host-names.ts";
import { type Layer, plainSetting, type Setting, textOf } from "./settings.ts";

export interface DraftGroup {
  name: string;
  at?: Position;
  hosts: Set<string>;
  children: Set<DraftGroup>;
  vars: Layer;
  priority: number;
}

const MOST_PROBLEMS = 100;

/** What the inventory's files say, before groups are resolved and variables merged. */
export class Draft {
  readonly groups = new Map<string, DraftGroup>();
  readonly hosts = new Map<string, { port?: number; layers: Layer[] }>();
  private readonly problems: Problem[] = [];
  private mentions = 0;

  constructor() {
    this.group("all").children.add(this.group("ungrouped"));
  }

  group(name: string, at?: Position): DraftGroup {
    const group = this.groups.get(name) ?? {
      name,
      at,
      hosts: new Set(),
      children: new Set(),
      vars: new Map(),
      priority: 1,
    };
    this.groups.set(name, group);
    return group;
  }

  setGroupVar(group: DraftGroup, name: string, setting: Setting): void {
    if (name !== "ansible_group_priority") group.vars.set(name, setting);
    else if (/^[-+]?\d+$/.test(textOf(setting) ?? "")) group.priority = Number(setting.value);
    else this.report({ message: "ansible_group_priority must be a whole number", at: setting.at });
  }

  addHosts(group: DraftGroup, entry: string, vars: Layer, at: Position): void {
    const expanded = this.attempt(() => expandHosts(entry, at));
    if (!expanded) return;
    const { names, port } = expanded;
    const portLayers = port === undefined ? [] : [new Map([["ansible_port", plainSetting(port, at)]])];
    for (const name of names) {
      const host = this.hosts.get(name) ?? { port, layers: [...portLayers] };
      if (port !== undefined && port !== host.port) {
        const hint = "give the port where the host is first named; two hosts need two names, each with ansible_host";
        this.report({ message: `host "${name}" was named before without port ${port}`, at, hint });
      }
      if (vars.size > 0) host.layers.push(vars);
      this.hosts.set(name, host);
      group.hosts.add(name);
    }
    this.mentions += names.length;
    checkMemberships(this.mentions, at);
    if (this.hosts.size > limits.hosts) {
      throw new InvalidInput({ message: `the inventory has more than ${limits.hosts} hosts`, at });
    }
  }

  /** Notes a mistake and reads on, so that all of them are shown at once. */
  report(problem: Problem): void {
    if (this.problems.push(problem) >= MOST_PROBLEMS) this.throwProblems();
  }

  attempt<T>(read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error;
      for (const problem of error.problems) this.report(problem);
      return undefined;
    }
  }

  throwProblems(): void {
    if (this.problems.length > 0) throw new InvalidInput(this.problems);
  }
}

export function checkMemberships(count: number, at?: Position): void {
  if (count <= limits.memberships) return;
  throw new InvalidInput({ message: `the groups have more than ${limits.memberships} members in all`, at });
}
