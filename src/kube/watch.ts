import { backoff, delay, NOT_NEEDED, onAbort, scoped } from "../async.ts";
import { bodyOf, hasStatus, refusal } from "./errors.ts";
import { complete, type Listing, listAll } from "./list.ts";
import type { KubeObject } from "./object.ts";
import { collectionPath, describeLocation, type Location, selectorQuery } from "./paths.ts";
import type { Transport } from "./transport.ts";
import type { Watcher } from "./types.ts";

/** The server ends each watch after this long, so a longer silence means that the connection is dead. */
const WATCH_SECONDS = 5;
const PATIENCE = (WATCH_SECONDS + 2) * 1000;
/** For kinds that cannot be watched. */
const POLL_INTERVAL = 1000;

interface WatchEvent {
  type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK" | "ERROR";
  object: KubeObject;
}

interface Change {
  object: KubeObject;
  deleted: boolean;
}

export interface FeedSource {
  transport: Pick<Transport, "request" | "stream">;
  locate(signal: AbortSignal): Promise<Location>;
}

/**
 * One watch, shared. It keeps no cache: each watcher starts from a list that was read after it joined,
 * and then gets only the events that are newer than that list.
 */
export class Feed {
  readonly #source: FeedSource;
  readonly #stop = new AbortController();
  /** With the version of each one's list; undefined while it waits for one. */
  readonly #watchers = new Map<Watcher, number | undefined>();
  /** Lists for those who joined late, while the watch is up. */
  #welcome?: () => void;
  /** The events that came during such a list. */
  #backlog?: Change[];

  constructor(source: FeedSource) {
    this.#source = source;
    queueMicrotask(() => void this.#run());
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  join(watcher: Watcher, signal: AbortSignal): void {
    this.#watchers.set(watcher, undefined);
    onAbort(signal, () => {
      this.#watchers.delete(watcher);
      if (this.#watchers.size === 0) this.close();
    });
    queueMicrotask(() => this.#welcome?.());
  }

  close(): void {
    this.#stop.abort(NOT_NEEDED);
  }

  async #run(): Promise<void> {
    for (let failures = 0; !this.signal.aborted; failures++) {
      const started = performance.now();
      try {
        await scoped(this.signal, (signal) => this.#follow(signal));
      } catch (error) {
        if (this.signal.aborted) return;
        for (const watcher of this.#watchers.keys()) {
          this.#watchers.set(watcher, undefined);
          watcher.lost(error);
        }
      }
      if (performance.now() - started > PATIENCE) failures = 0;
      await delay(backoff(failures), this.signal);
    }
  }

  async #follow(signal: AbortSignal): Promise<void> {
    const location = await this.#source.locate(signal);
    const { resourceVersion } = await this.#list(location, [...this.#watchers.keys()], signal);
    try {
      if (resourceVersion) {
        await new Promise((_, reject) => {
          this.#welcome = () => void this.#listForNewcomers(location, signal).catch(reject);
          this.#welcome();
          this.#stream(location, resourceVersion, signal).catch(reject);
        });
      }
    } catch (error) {
      if (!hasStatus(error, 403, 405)) throw error;
    } finally {
      this.#welcome = undefined;
      this.#backlog = undefined;
    }
    for (;;) {
      await delay(POLL_INTERVAL, signal);
      await this.#list(location, [...this.#watchers.keys()], signal);
    }
  }

  async #list(location: Location, watchers: Watcher[], signal: AbortSignal): Promise<Listing> {
    const listing = await listAll(this.#source.transport, location, signal);
    signal.throwIfAborted();
    for (const watcher of watchers) {
      if (!this.#watchers.has(watcher)) continue;
      this.#watchers.set(watcher, Number(listing.resourceVersion));
      watcher.listed(listing.objects);
      for (const change of this.#backlog ?? []) this.#tell(watcher, change);
    }
    return listing;
  }

  async #listForNewcomers(location: Location, signal: AbortSignal): Promise<void> {
    while (!this.#backlog) {
      const newcomers = [...this.#watchers].filter(([, since]) => since === undefined).map(([watcher]) => watcher);
      if (newcomers.length === 0) return;
      this.#backlog = [];
      await this.#list(location, newcomers, signal);
      this.#backlog = undefined;
    }
  }

  #tell(watcher: Watcher, { object, deleted }: Change): void {
    const since = this.#watchers.get(watcher);
    if (since === undefined || Number(object.metadata.resourceVersion) <= since) return;
    watcher.changed(object, deleted);
  }

  /** Only ever ends by throwing. */
  async #stream(location: Location, from: string, signal: AbortSignal): Promise<void> {
    const doing = `watch ${describeLocation(location)}`;
    const path = collectionPath(location);
    const options = { watch: "true", allowWatchBookmarks: "true", timeoutSeconds: String(WATCH_SECONDS) };
    let resourceVersion = from;
    const take = (value: unknown) => {
      const { type, object } = value as WatchEvent;
      if (type === "ERROR") throw refusal({ status: Number(object.code ?? 500), body: object }, doing);
      resourceVersion = object.metadata.resourceVersion ?? resourceVersion;
      if (type === "BOOKMARK") return;
      const change = { object: complete(object, location.resource), deleted: type === "DELETED" };
      this.#backlog?.push(change);
      for (const watcher of this.#watchers.keys()) this.#tell(watcher, change);
    };
    for (;;) {
      const started = performance.now();
      const query = { ...selectorQuery(location), ...options, resourceVersion };
      bodyOf(await this.#source.transport.stream({ path, query, patience: PATIENCE, signal }, take), doing);
      if (performance.now() - started < (WATCH_SECONDS - 1) * 1000) {
        throw refusal({ status: 503, body: "the API server ended the watch" }, doing);
      }
    }
  }
}
