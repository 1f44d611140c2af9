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
import { mapFew } from "../kube/async.ts";
import { ApiError, bodyOf, hasStatus, NotServed } from "../kube/errors.ts";
import type { KubeObject } from "../kube/object.ts";
import type { Kube } from "../kube/types.ts";
import { abortable, isTimeout, within } from "../poll.ts";
import { ObjectSet } from "../readiness/index.ts";

const API_PATIENCE = 5000;
const LOG_PATIENCE = 3000;
const HOST_PATIENCE = 8000;
const READ_ALL_PATIENCE = 600_000;

export interface EvidenceOptions {
  kube: Kube;
  /** Probed when the API is down. */
  shells?: HostReader[];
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
  const query = { container, previous: String(previous), tailLines: "40", limitBytes: "65536" };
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
export async function gatherEvidence({ kube, shells = [], about, signal }: EvidenceOptions): Promise<Evidence> {
  const apiError = await apiFault(kube, signal);
  if (apiError !== undefined) {
    const hosts = Object.fromEntries(await mapFew(shells, (shell) => probeHost(shell, signal)));
    return { objects: new ObjectSet(), apiError, hosts };
  }
  const objects = await abortable(sharedReading(kube), signal);
  const logs = await mapFew(wantedLogs({ objects }, { about }), (wanted) => readLog(kube, wanted, signal));
  return { objects, logs: logs.flat() };
}
