import { setMaxListeners } from "node:events";
import { abortable } from "../async.ts";
import { Refused } from "../errors.ts";
import { type Access, AccessSource } from "./access.ts";
import { Discovery } from "./discovery.ts";
import { ApiError, NotServed } from "./errors.ts";
import { defaultKubeconfig } from "./kubeconfig.ts";
import { KubeconfigFile } from "./kubeconfig-file.ts";
import { readObjects } from "./list.ts";
import { locate } from "./paths.ts";
import { isHarmless, Transport } from "./transport.ts";
import type { Cluster, ClusterOptions, Kube, Selection } from "./types.ts";
import { Feed } from "./watch.ts";

/** Contacts nothing until it is first used. */
export function createCluster(options: ClusterOptions): Cluster {
  const life = new AbortController();
  setMaxListeners(0, life.signal);
  const source = new AccessSource(options, life.signal);
  const transport = new Transport(options, source, life.signal);
  const discovery = new Discovery(transport, life.signal);
  const file = new KubeconfigFile(transport);
  const feeds = new Map<string, Feed>();

  function feedFor(selection: Selection): Feed {
    const { kind, apiVersion, group, namespace, scope, name, selector, fieldSelector } = selection;
    const key = JSON.stringify([kind, apiVersion, group, namespace, scope, name, selector, fieldSelector]);
    const running = feeds.get(key);
    if (running) return running;
    const feed = new Feed({ transport, locate: (signal) => locate(writer, selection, signal) });
    feeds.set(key, feed);
    feed.signal.addEventListener("abort", () => feeds.delete(key));
    return feed;
  }

  const writer: Kube = {
    request: (request) => transport.request(request),
    async list(selection, signal, listOptions) {
      const read = async () => readObjects(transport, await locate(writer, selection, signal), signal, listOptions);
      await discovery.find(selection, signal);
      try {
        return await read();
      } catch (error) {
        if (!(error instanceof NotServed)) throw error;
        // The version that we knew is gone, and the kind may live on in another.
        discovery.forget();
        return read();
      }
    },
    resource: (name, signal) => discovery.find(name, signal),
    watch(selection, watcher, signal) {
      if (signal.aborted) return;
      function lost(error: unknown): void {
        if (error instanceof NotServed) discovery.forget();
        watcher.lost(error);
      }
      feedFor(selection).join({ ...watcher, lost }, signal);
    },
    namespace: async (signal) => (await abortable(source.get(), signal)).profile.namespace ?? "default",
    now: () => transport.clock.now(),
  };

  const reader: Kube = {
    ...writer,
    async request(request) {
      if (isHarmless(request)) return transport.request(request);
      throw new Refused(`only reads and dry runs may be sent here, not ${request.method ?? "GET"} ${request.path}`);
    },
  };

  async function accessIfAny(signal: AbortSignal): Promise<Access | undefined> {
    try {
      return await abortable(source.get(), signal);
    } catch (error) {
      if (error instanceof ApiError) return undefined;
      throw error;
    }
  }

  return {
    reader,
    writer,
    identity: async (signal) => (await accessIfAny(signal))?.identity,
    async kubeconfigPath(signal) {
      const access = await accessIfAny(signal);
      if (options.controlPlanes.length === 0) {
        // The command may be the one that writes the user's first kubeconfig.
        return access ? file.write(access, false) : (options.kubeconfig ?? defaultKubeconfig());
      }
      return file.write(access, access !== undefined && (await abortable(transport.isTunnelled(), signal)));
    },
    async close() {
      life.abort(new ApiError("the connection to the cluster was closed", { heals: false }));
      for (const feed of feeds.values()) feed.close();
      file.close();
      transport.close();
    },
  };
}
