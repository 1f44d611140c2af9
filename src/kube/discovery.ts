import { abortable, Cached } from "../async.ts";
import { messageOf } from "../errors.ts";
import { suggest } from "../source/suggest.ts";
import { ApiError, bodyOf, NotServed } from "./errors.ts";
import { groupOf, versionPath } from "./paths.ts";
import type { Transport } from "./transport.ts";
import type { KindName, Resource } from "./types.ts";

const AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";
const PATIENCE = 6000;

interface ResourceList {
  resources?: { name: string; kind: string; namespaced: boolean; singularName?: string; shortNames?: string[] }[];
}

interface AggregatedResource {
  resource: string;
  responseKind?: { kind: string };
  scope: string;
  singularResource?: string;
  shortNames?: string[];
}

/** `/apis`: with `items` from a server that aggregates discovery, and otherwise with `groups`. */
interface GroupList {
  items?: {
    metadata: { name: string };
    versions?: { version: string; freshness?: string; resources?: AggregatedResource[] }[];
  }[];
  groups?: { versions: { groupVersion: string }[] }[];
}

/** A version of a group. Without `resources` it has to be asked itself. */
interface Served {
  apiVersion: string;
  resources?: Resource[];
}

function resource(apiVersion: string, kind: string, plural: string, namespaced: boolean, more: unknown[]): Resource {
  const aliases = [kind, plural, ...more].filter(Boolean).map((word) => String(word).toLowerCase());
  return { apiVersion, kind, plural, namespaced, aliases };
}

function servedVersions({ items = [], groups = [] }: GroupList): Served[] {
  const aggregated = items.flatMap(({ metadata, versions = [] }) =>
    versions.map(({ version, freshness, resources = [] }): Served => {
      const apiVersion = `${metadata.name}/${version}`;
      if (freshness === "Stale" || resources.length === 0) return { apiVersion };
      const convert = ({ resource: plural, responseKind, scope, singularResource, shortNames }: AggregatedResource) =>
        resource(
          apiVersion,
          responseKind?.kind ?? "",
          plural,
          scope === "Namespaced",
          [singularResource, shortNames].flat(),
        );
      return { apiVersion, resources: resources.map(convert) };
    }),
  );
  return [...aggregated, ...groups.flatMap(({ versions }) => versions.map((v) => ({ apiVersion: v.groupVersion })))];
}

/** `deployments.apps` and `deployments.v1.apps` name their group. */
function splitKind(name: KindName): KindName {
  const [kind = "", ...rest] = name.kind.split(".");
  if (rest.length === 0 || name.apiVersion) return { ...name, kind };
  const [version = "", ...group] = rest;
  if (!/^v\d+((alpha|beta)\d+)?$/.test(version)) return { kind, group: rest.join(".") };
  return { kind, apiVersion: group.join("") ? `${group.join(".")}/${version}` : version };
}

/** Finds kinds, asking only the groups that it must. What is found is remembered; what is missing is not. */
export class Discovery {
  readonly #transport: Transport;
  readonly #signal: AbortSignal;
  readonly #groups = new Cached(async () =>
    servedVersions(bodyOf(await this.#get("/apis", AGGREGATED), "list the APIs")),
  );
  readonly #versions = new Map<string, Cached<Resource[]>>();
  readonly #kinds = new Map<string, Cached<Resource>>();

  constructor(transport: Transport, signal: AbortSignal) {
    this.#transport = transport;
    this.#signal = signal;
  }

  find(name: KindName, signal: AbortSignal): Promise<Resource> {
    const key = JSON.stringify([name.kind, name.apiVersion, name.group]);
    const found = this.#kinds.get(key) ?? new Cached(() => this.#find(splitKind(name)));
    this.#kinds.set(key, found);
    return abortable(found.get(), signal);
  }

  /** For when a path that discovery gave is not there. */
  forget(): void {
    this.#kinds.clear();
    this.#forgetLists();
  }

  #forgetLists(): void {
    this.#versions.clear();
    this.#groups.forget(this.#groups.loaded);
  }

  #get(path: string, accept?: string) {
    return this.#transport.request({ path, accept, patience: PATIENCE, signal: this.#signal });
  }

  async #find(name: KindName): Promise<Resource> {
    const known = await this.#search(name, []).catch((error: unknown) => {
      if (error instanceof ApiError && error.status === undefined) throw error;
    });
    if (known) return known;
    // A server that is starting has not read its CRDs yet, so only a ready one can say that a kind is absent.
    const { status } = await this.#get("/readyz?exclude=etcd&exclude=etcd-readiness");
    this.#forgetLists();
    const seen: string[] = [];
    const found = await this.#search(name, seen);
    if (found) return found;
    if (status < 500) throw new NotServed(name, suggest(name.kind, seen));
    throw new ApiError(`cannot find the kind ${name.kind}: the API server is not ready`, { status, heals: true });
  }

  async #search({ kind, apiVersion, group }: KindName, seen: string[]): Promise<Resource | undefined> {
    const word = kind.toLowerCase();
    function among(resources: Resource[]): Resource | undefined {
      seen.push(...resources.map((candidate) => candidate.kind));
      return resources.find(({ aliases }) => aliases.includes(word));
    }
    if (apiVersion || group === "") return among(await this.#version(apiVersion || "v1"));
    const core = group === undefined ? among(await this.#version("v1")) : undefined;
    if (core) return core;

    const served = (await this.#groups.get()).filter((entry) => !group || groupOf(entry.apiVersion) === group);
    const listed = among(served.flatMap(({ resources = [] }) => resources));
    if (listed) return listed;
    const faults: string[] = [];
    const answers = served
      .filter(({ resources }) => !resources)
      .map((entry) => this.#version(entry.apiVersion).catch((error: unknown) => void faults.push(messageOf(error))));
    for (const answer of answers) {
      const found = among((await answer) ?? []);
      if (found) return found;
    }
    if (faults.length === 0) return undefined;
    throw new ApiError(`cannot tell whether the cluster serves ${kind}: ${faults.join("; ")}`, {
      status: 503,
      heals: true,
    });
  }

  #version(apiVersion: string): Promise<Resource[]> {
    const version = this.#versions.get(apiVersion) ?? new Cached(() => this.#readVersion(apiVersion));
    this.#versions.set(apiVersion, version);
    return version.get();
  }

  async #readVersion(apiVersion: string): Promise<Resource[]> {
    const response = await this.#get(versionPath(apiVersion));
    if (response.status === 404) return [];
    const doing = `discover the API ${apiVersion}`;
    const { resources } = bodyOf<ResourceList | null>(response, doing) ?? {};
    if (!resources?.length) throw new ApiError(`cannot ${doing}: its answer is empty`, { status: 503, heals: true });
    return resources
      .filter(({ name }) => !name.includes("/"))
      .map((entry) =>
        resource(apiVersion, entry.kind, entry.name, entry.namespaced, [entry.singularName, entry.shortNames].flat()),
      );
  }
}
