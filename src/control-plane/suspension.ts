import type { ReadContext } from "../action.ts";
import { sha256Of } from "../net/checksums.ts";
import { within } from "../async.ts";
import { messageOf, StepFailed } from "../errors.ts";
import { Api } from "../kube/api.ts";
import { hasStatus } from "../kube/errors.ts";
import { type KubeObject, objectName } from "../kube/object.ts";
import { selectionOf } from "../kube/paths.ts";
import { pending, poll } from "../poll.ts";
import { backendOf } from "../readiness/rules/api-service.ts";
import { parseManifests } from "../source/manifests.ts";

const COPIES = { apiVersion: "v1", kind: "ConfigMap", namespace: "kube-system" };
const COPY_LABEL = "keelhaul.io/suspended";
/** The journal has the undo, so a cluster that takes no copy is not waited for. */
const COPY_TIME = 3000;

const NO_WAY_BACK: Record<string, string> = {
  Secret: "its values would be written to the journal",
  Namespace: "all that is in it would be lost",
  CustomResourceDefinition: "all objects of its kind would be lost",
  PersistentVolumeClaim: "its data could be lost",
  PersistentVolume: "its data could be lost",
};

export const whyNotKind = (kind: string): string | undefined => NO_WAY_BACK[kind];

export function whyNotSuspend(object: KubeObject): string | undefined {
  const isLocal = object.kind === "APIService" && !backendOf(object);
  return isLocal ? "it is Local, served by the API server itself" : whyNotKind(object.kind);
}

/** Without its status. The uid stays, to tell it from a successor. */
export function savedForm({ status: _status, ...object }: KubeObject): KubeObject {
  const { name, namespace, uid, labels, annotations, finalizers, ownerReferences, managedFields } = object.metadata;
  const metadata = { name, namespace, uid, labels, annotations, finalizers, ownerReferences, managedFields };
  return JSON.parse(JSON.stringify({ ...object, metadata })) as KubeObject;
}

function copyName(object: KubeObject): string {
  const digest = sha256Of(`${objectName(object)} ${object.metadata.uid}`);
  return `keelhaul-suspended-${digest.slice(0, 16)}`;
}

export const copyOf = (object: KubeObject) => ({ ...COPIES, name: copyName(object) });

async function keepCopy(context: ReadContext, object: KubeObject): Promise<void> {
  const { apiVersion, kind, namespace, name } = copyOf(object);
  const copy = {
    apiVersion,
    kind,
    metadata: { name, namespace, labels: { [COPY_LABEL]: "true" } },
    data: { run: context.runId, "object.json": JSON.stringify(object) },
  };
  try {
    await within(COPY_TIME, (signal) => new Api({ kube: context.kube, signal }).create(copy), context.signal);
  } catch (error) {
    context.signal.throwIfAborted();
    if (hasStatus(error, 409)) return;
    const text = `only this run's journal holds ${objectName(object)}, and no copy in the cluster: ${messageOf(error)}`;
    context.note({ kind: "warning", text });
  }
}

async function awaitGone(context: ReadContext, object: KubeObject): Promise<void> {
  const gone = async () => {
    const live = await new Api(context).get(selectionOf(object));
    if (!live || live.metadata.uid !== object.metadata.uid) return true;
    return pending(`it is held by ${live.metadata.finalizers?.join(", ") ?? "its grace period"}`);
  };
  await poll(gone, { what: `${objectName(object)} to go`, signal: context.signal });
}

/** Saves a copy in the cluster, and removes the object. Safe to repeat. */
export async function takeAway(context: ReadContext, object: KubeObject): Promise<void> {
  await keepCopy(context, object);
  await new Api(context).delete(selectionOf(object), { uid: object.metadata.uid });
  await awaitGone(context, object);
}

/** Creates the object again, unless its owner has, and drops the copy. Safe to repeat. */
export async function putBack(context: ReadContext, object: KubeObject): Promise<void> {
  const api = new Api(context);
  const live = await api.get(selectionOf(object));
  if (live?.metadata.deletionTimestamp) await awaitGone(context, live);
  const { uid: _uid, managedFields, ...metadata } = object.metadata;
  try {
    await api.create({ ...object, metadata });
    // Otherwise every field would be ours, and the next apply by its real owner would conflict.
    if (managedFields?.length) await api.patch(selectionOf(object), { metadata: { managedFields } });
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
  }
  // Whoever may not write the copy made none.
  await api.delete(copyOf(object)).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
  });
}

/** What other runs suspended and did not put back. A run that changes anything holds the lock, so those are dead. */
export async function abandoned(context: ReadContext): Promise<KubeObject[]> {
  const copies = await new Api(context).list({ ...COPIES, selector: `${COPY_LABEL}=true` });
  return copies.flatMap((copy) => {
    const { run, "object.json": text = "" } = (copy.data ?? {}) as Record<string, string>;
    if (run === context.runId) return [];
    try {
      const [object] = parseManifests(text, "object.json");
      if (object && !whyNotSuspend(object) && copyName(object) === copy.metadata.name) return [object];
      throw new StepFailed("keelhaul did not write it");
    } catch (error) {
      context.note({ kind: "left", text: `${objectName(copy)} is no usable copy: ${messageOf(error)}` });
      return [];
    }
  });
}
