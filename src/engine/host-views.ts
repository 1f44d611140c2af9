import { within } from "../async.ts";
import { messageOf } from "../errors.ts";
import { type Host, hostAddress, hostVar, selectHosts } from "../inventory/index.ts";
import { setOwn } from "../source/values.ts";
import { HOST_NAME, Lazy, NotKnown } from "../workflow/expression/values.ts";
import type { World } from "./world.ts";

const READ_MS = 30_000;
const ROLES = ["control_plane", "workers", "etcd"];

/** Hosts as expressions see them. What costs a connection is read only when an expression names it. */
export class HostViews {
  private readonly world: World;
  private readonly interrupted: AbortSignal;
  private readonly plan?: { offline: boolean; assumedFacts?: object };
  private readonly views = new Map<string, object>();
  private readonly lookedInto = new Map<Host[], Set<Host>>();
  private memberships?: Map<Host, string[]>;

  constructor(world: World, interrupted: AbortSignal, plan?: { offline: boolean; assumedFacts?: object }) {
    this.world = world;
    this.interrupted = interrupted;
    this.plan = plan;
  }

  host(name: string): Host | undefined {
    const { inventory } = this.world;
    return name === "localhost" ? selectHosts(inventory, name)[0] : inventory.hosts.get(name);
  }

  byName(name: string): object | undefined {
    const host = this.host(name);
    return host && this.of(host);
  }

  of(host: Host): object {
    const view = this.views.get(host.name) ?? this.create(host);
    this.views.set(host.name, view);
    return view;
  }

  /** `groups`, or with the hosts that are `gone`, `live`. */
  groups(gone?: Set<string>): Record<string, Lazy> {
    const listing = (hosts: Host[]) => {
      let known: { gone?: number; views: object[] } | undefined;
      return new Lazy(() => {
        if (!known || known.gone !== gone?.size) {
          known = {
            gone: gone?.size,
            views: hosts.filter(({ name }) => !gone?.has(name)).map((host) => this.of(host)),
          };
        }
        return known.views;
      });
    };
    return Object.fromEntries([...this.world.inventory.groups].map(([name, hosts]) => [name, listing(hosts)]));
  }

  private create(host: Host): object {
    const { world } = this;
    const facts = this.plan?.assumedFacts ?? this.read(host, (signal) => world.hosts.reader(host).facts(signal));
    const node = this.read(host, (signal) => world.nodeOf(host, signal));
    let vars: object | undefined;
    return {
      [HOST_NAME]: host.name,
      name: host.name,
      address: new Lazy(() => hostAddress(host)),
      groups: new Lazy(() => this.groupsOf(host)),
      vars: new Lazy(() => (vars ??= variablesOf(host))),
      node: this.plan?.offline ? new Lazy(() => hostVar(host, "node_name") ?? host.name) : node,
      facts,
    };
  }

  private read(host: Host, fetch: (signal: AbortSignal) => Promise<unknown>): Lazy | NotKnown {
    if (this.plan?.offline) return OFFLINE;
    const value = Lazy.fetched(async () => {
      try {
        return await within(READ_MS, fetch, this.interrupted);
      } catch (error) {
        if (!this.plan) throw error;
        return new NotKnown("unknown", `${host.name} (${messageOf(error)})`);
      }
    });
    return new Lazy((evaluation) => {
      if (evaluation.names.host !== this.views.get(host.name)) this.lookAhead(host);
      return value.get(evaluation);
    });
  }

  /** An expression that has asked about two other hosts of a role is going through them all: ask them side by side. */
  private lookAhead(host: Host): void {
    const role = ROLES.find((name) => this.groupsOf(host).includes(name)) ?? "all";
    const peers = this.world.inventory.groups.get(role) ?? [];
    const seen = this.lookedInto.get(peers) ?? new Set<Host>();
    if (seen.has(host)) return;
    this.lookedInto.set(peers, seen.add(host));
    if (seen.size !== 2) return;
    for (const peer of peers) {
      this.world.hosts
        .reader(peer)
        .facts(this.interrupted)
        .catch(() => {});
    }
  }

  private groupsOf(host: Host): string[] {
    if (!this.memberships) {
      this.memberships = new Map([...this.world.inventory.hosts.values()].map((each) => [each, []]));
      for (const [name, hosts] of this.world.inventory.groups) {
        for (const member of hosts) this.memberships.get(member)?.push(name);
      }
    }
    return this.memberships.get(host) ?? [];
  }
}

const OFFLINE = new NotKnown("unknown", "the host, offline");

/** CEL reads a map's first value to learn its type, so that one must never be a value that holds Jinja. */
function variablesOf(host: Host): object {
  const vars: Record<string, unknown> = { inventory_hostname: host.name };
  for (const name of Object.keys(host.vars)) setOwn(vars, name, new Lazy(() => hostVar(host, name)));
  return vars;
}
