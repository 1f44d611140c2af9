import { abortable, mapFew, within } from "../async.ts";
import {
  type ContainerLog,
  DIAGNOSIS_KINDS,
  type Evidence,
  HOST_PROBE,
  type HostProbe,
  type LogRequest,
  wantedLogs,
} from "../diagnosis/index.ts";
import { messageOf } from "../errors.ts";
import type { HostReader } from "../host/types.ts";
import { ApiError, bodyOf, hasStatus, NotServed } from "../kube/errors.ts";
import type { KubeObject } from "../kube/object.ts";
import type { Kube } from "../kube/types.ts";
import { isTimeout } from "../poll.ts";
import { judge, ObjectSet } from "../readiness/index.ts";
import { NODES } from "../readiness/kinds.ts";
import type { HostAccess } from "./hosts.ts";

const API_PATIENCE = 5000;
const LOG_PATIENCE = 3000;
const HOST_PATIENCE = 8000;
const MOST_NODES_PROBED = 16;
const READ_ALL_PATIENCE = 600_000;

export interface EvidenceOptions extends HostAccess {
  kube: Kube;
  /** The objects whose trouble is to be explained; all if absent. */
  about?: KubeObject[];
  signal: AbortSignal;
}

/** Gates that stall together share one reading of the cluster. */
const readings = new WeakMap<Kube, Promise<ObjectSet>>();

async function readCluster(kube: Kube, signal: AbortSignal): Promise<ObjectSet> {
  const objects = new ObjectSet();
  await mapFew(
    DIAGNOSIS_KINDS,
    async (query) => {
      try {
        objects.replace(query, await kube.list(query, signal));
      } catch (error) {
        if (error instanceof NotServed) objects.replace(query, []);
        else objects.markDenied(query, messageOf(error));
      }
    },
    6,
  );
  return objects;
}

function sharedReading(kube: Kube): Promise<ObjectSet> {
  const running = readings.get(kube);
  if (running) return running;
  // Leases are judged by the time before they were read, or a slow reading would make them look expired.
  const now = kube.now();
  const reading = within(READ_ALL_PATIENCE, (signal) => readCluster(kube, signal))
    .then((objects) => Object.assign(objects, { now }))
    .finally(() => readings.delete(kube));
  readings.set(kube, reading);
  return reading;
}

/** Reads from etcd, which `/version` would not. A denial shows that the API is up. */
async function apiFault(kube: Kube, signal: AbortSignal): Promise<string | undefined> {
  const ask = (limited: AbortSignal) => kube.request({ path: "/api/v1/namespaces/default", signal: limited });
  try {
    bodyOf(await within(API_PATIENCE, ask, signal), "read from the API server");
    return undefined;
  } catch (error) {
    signal.throwIfAborted();
    if (hasStatus(error, 403, 404)) return undefined;
    if (error instanceof ApiError) return error.message;
    if (isTimeout(error)) return `the API server gave no answer in ${API_PATIENCE / 1000}s`;
    throw error;
  }
}

async function readLog(kube: Kube, wanted: LogRequest, signal: AbortSignal): Promise<ContainerLog[]> {
  const { namespace, pod, container, previous } = wanted;
  const path = `/api/v1/namespaces/${namespace}/pods/${pod}/log`;
  const query = { container, previous: String(previous), tailLines: "50", limitBytes: "65536" };
  const response = await kube.request({ path, query, patience: LOG_PATIENCE, signal }).catch(() => undefined);
  return response?.status === 200 && typeof response.body === "string" ? [{ ...wanted, text: response.body }] : [];
}

async function probeHost(shell: HostReader, signal: AbortSignal): Promise<[string, HostProbe]> {
  const probe = await within(
    HOST_PATIENCE,
    (limited) => shell.probe({ script: HOST_PROBE, signal: limited }),
    signal,
  ).then(
    ({ stdout }) => ({ output: stdout }),
    (error: unknown) => ({ error: messageOf(error) }),
  );
  return [shell.host.name, probe];
}

/** Reads all that `diagnose` needs, and changes nothing. What cannot be read is part of the evidence. */
export async function gatherEvidence(options: EvidenceOptions): Promise<Evidence> {
  const { kube, shells = [], shellOfNode, about, signal } = options;
  const probeAll = async (hosts: HostReader[]) =>
    Object.fromEntries(await mapFew(hosts, (shell) => probeHost(shell, signal)));
  const apiError = await apiFault(kube, signal);
  if (apiError !== undefined) return { objects: new ObjectSet(), apiError, hosts: await probeAll(shells) };
  const objects = await abortable(sharedReading(kube), signal);
  const unready = objects.held(NODES).filter((node) => judge(node, objects).verdict !== "ready");
  const [logs, hosts] = await Promise.all([
    mapFew(wantedLogs({ objects }, { about }), (wanted) => readLog(kube, wanted, signal)),
    probeAll(unready.slice(0, MOST_NODES_PROBED).flatMap((node) => shellOfNode?.(node) ?? [])),
  ]);
  return { objects, logs: logs.flat(), hosts };
}
