import { isDeepStrictEqual as isEqual } from "node:util";
import type { ReadContext } from "../../action.ts";
import { mapFew } from "../../async.ts";
import { StepFailed } from "../../errors.ts";
import { Api } from "../../kube/api.ts";
import { ApiError, hasStatus, NotServed } from "../../kube/errors.ts";
import { type KubeObject, objectName } from "../../kube/object.ts";
import { groupOf, selectionOf } from "../../kube/paths.ts";
import { retrying } from "../../kube/retry.ts";
import { targetsOf } from "./gating.ts";
import { type Revision, withoutNoise } from "./object-diff.ts";
import { isApplied } from "./owned-fields.ts";
import { registerSecrets } from "./secrets.ts";

/** From this many objects of a kind in a namespace, one list is cheaper than reading each. */
const LIST_FROM = 8;

export interface Outcome extends Revision {
  wanted: KubeObject;
  live?: KubeObject;
  /** Holds the name, but is being deleted, and would take the change with it. */
  doomed?: KubeObject;
  isRight: boolean;
  /** Why the server would refuse it. */
  blocker?: string;
}

const idOf = (object: KubeObject) => `${object.apiVersion} ${objectName(object)}`;

const isDefinition = ({ kind }: KubeObject): boolean => kind === "CustomResourceDefinition";

function definitionOf(object: KubeObject, among: KubeObject[]): { scope?: string } | undefined {
  return among
    .filter(isDefinition)
    .map(({ spec }) => spec as { group?: string; scope?: string; names?: { kind?: string } } | undefined)
    .find((spec) => spec?.group === groupOf(object.apiVersion) && spec.names?.kind === object.kind);
}

/** Gives each object its namespace, or takes it away if its kind has none. */
export async function placed(objects: KubeObject[], fallback: string | undefined, context: ReadContext) {
  const api = new Api(context);
  const scopes = new Map<string, Promise<boolean>>();
  const isNamespaced = (object: KubeObject) =>
    api.resource(object).then(
      ({ namespaced }) => namespaced,
      (error: unknown) => {
        if (!(error instanceof NotServed) || (error.misspelt && !definitionOf(object, objects))) throw error;
        return definitionOf(object, objects)?.scope !== "Cluster";
      },
    );
  return mapFew(objects, async (object): Promise<KubeObject> => {
    const key = `${object.apiVersion} ${object.kind}`;
    if (!scopes.has(key)) scopes.set(key, isNamespaced(object));
    const { namespace, ...metadata } = object.metadata;
    if (!(await scopes.get(key))) return { ...object, metadata };
    const home = namespace || fallback || (await context.kube.namespace(context.signal));
    return { ...object, metadata: { ...metadata, namespace: home } };
  });
}

export async function readLive(objects: KubeObject[], api: Api): Promise<Map<string, KubeObject>> {
  const read = (selection: Parameters<Api["list"]>[0]) =>
    api.list(selection, { managedFields: true }).catch((error: unknown) => {
      if (error instanceof NotServed) return [];
      throw error;
    });
  const found = await mapFew(
    targetsOf(objects),
    async ({ names = [], ...selection }) => {
      const readEach = async () => (await mapFew(names, (name) => read({ ...selection, name }), 4)).flat();
      if (names.length < LIST_FROM) return readEach();
      return read(selection).catch((error: unknown) => (hasStatus(error, 403) ? readEach() : Promise.reject(error)));
    },
    8,
  );
  return new Map(found.flat().map((object) => [idOf(object), object]));
}

/** A dead webhook is not waited for here: these very objects may be what brings it back. */
function dryRun(wanted: KubeObject, force: boolean, context: ReadContext): Promise<KubeObject | ApiError> {
  const once = new Api({ kube: context.kube, signal: context.signal, planning: true });
  const heals = (error: unknown) => error instanceof ApiError && error.heals && !error.message.includes("webhook");
  return retrying(context, () => once.apply(wanted, { force, dryRun: true }), heals).catch((error: unknown) => {
    if (error instanceof ApiError && error.status !== undefined) return error;
    throw error;
  });
}

async function previewOne(
  wanted: KubeObject,
  live: KubeObject | undefined,
  force: boolean,
  context: ReadContext,
): Promise<Outcome> {
  if (live?.metadata.deletionTimestamp) return { wanted, doomed: live, isRight: false, after: withoutNoise(wanted) };
  if (live && isApplied(wanted, live)) return { wanted, live, isRight: true };
  if (!live) {
    const answer = context.planning ? await dryRun(wanted, force, context) : undefined;
    // A 404 is its namespace or its kind, which this step or an earlier one will make.
    const blocker = answer instanceof ApiError && answer.status !== 404 ? answer.message : undefined;
    return { wanted, isRight: false, after: withoutNoise(wanted), blocker };
  }
  let blocker: string | undefined;
  let answer = await dryRun(wanted, force, context);
  if (hasStatus(answer, 409)) {
    blocker = `${answer.message} (\`force: true\` takes these fields over)`;
    if (!context.planning) throw new StepFailed(blocker, { reason: "api" });
    answer = await dryRun(wanted, true, context);
  }
  const isCurrent = answer instanceof ApiError || answer.metadata.resourceVersion === live.metadata.resourceVersion;
  const current = isCurrent ? live : ((await new Api(context).get(selectionOf(wanted))) ?? live);
  const before = withoutNoise(current);
  if (answer instanceof ApiError) {
    return { wanted, live, isRight: false, blocker: context.planning ? answer.message : undefined };
  }
  registerSecrets([answer], context);
  const after = withoutNoise(answer);
  return { wanted, live: current, isRight: isEqual(before, after), before, after, blocker };
}

/** What applying would do to each object. The server is asked only where the answer is not plain. */
export async function preview(objects: KubeObject[], force: boolean, context: ReadContext): Promise<Outcome[]> {
  const live = await readLive(objects, new Api(context));
  const outcomes = await mapFew(objects, (wanted) => previewOne(wanted, live.get(idOf(wanted)), force, context));
  // The server has judged these by a definition that is about to change.
  const redefined = outcomes.flatMap(({ wanted, isRight }) => (isRight || !isDefinition(wanted) ? [] : [wanted]));
  return outcomes.map((outcome) =>
    definitionOf(outcome.wanted, redefined) ? { ...outcome, blocker: undefined } : outcome,
  );
}
