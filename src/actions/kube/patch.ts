import { isDeepStrictEqual as isEqual } from "node:util";
import { z } from "zod";
import { defineAction, type ReadContext, type Undo } from "../../action.ts";
import { mapFew } from "../../async.ts";
import { Refused, StepFailed } from "../../errors.ts";
import { describeGate } from "../../gate/index.ts";
import { Api } from "../../kube/api.ts";
import { sha256 } from "../../kube/authority.ts";
import { hasStatus } from "../../kube/errors.ts";
import { type KubeObject, objectName } from "../../kube/object.ts";
import { locate, objectPath, selectionOf } from "../../kube/paths.ts";
import { retrying } from "../../kube/retry.ts";
import { mergePatch, putBack } from "./fragments.ts";
import { nameObjects } from "./gating.ts";
import { basisOf, diffRevisions, withoutNoise } from "./object-diff.ts";
import { type PatchInput, patchInput } from "./patch-input.ts";
import { isSecret, registerSecrets, withoutValues } from "./secrets.ts";
import { readForChange, selectionFields, targetOf } from "./selection.ts";

export interface Preview {
  live: KubeObject;
  before: KubeObject;
  after: KubeObject;
}

const isChange = ({ before, after }: Preview) => !isEqual(before, after);
const comparable = (object: KubeObject, input: PatchInput) => withoutNoise(object, input.subresource === "status");

/** What the patch is applied to: the object, or its subresource. */
async function readPatched(object: KubeObject, input: PatchInput, context: ReadContext): Promise<KubeObject> {
  const path = objectPath(await locate(context.kube, selectionOf(object), context.signal));
  const request = { path: input.subresource ? `${path}/${input.subresource}` : path };
  return new Api(context).call(request, `read ${objectName(object)}`);
}

function send(object: KubeObject, input: PatchInput, context: ReadContext, dryRun: boolean): Promise<KubeObject> {
  const { merge, strategic, json, put_back: change, subresource } = input;
  const api = new Api(context);
  const type = json ? "json" : strategic ? "strategic" : "merge";
  const options = { type, subresource, dryRun } as const;
  if (!change) return api.patch(selectionOf(object), json ?? strategic ?? merge, options);

  async function putBackOnce(before: unknown, after: unknown): Promise<KubeObject> {
    const live = await readPatched(object, input, context);
    const body = mergePatch(live, putBack(live, before, after) as KubeObject);
    const metadata = Object.assign({ resourceVersion: live.metadata.resourceVersion }, body.metadata);
    return api.patch(selectionOf(object), { ...body, metadata }, options);
  }
  return retrying(
    context,
    () => putBackOnce(change.before, change.after),
    (error) => hasStatus(error, 409),
  );
}

/** A dry run, beside the very version that it was made on: another's change must not pass for ours. */
async function preview(live: KubeObject, input: PatchInput, context: ReadContext): Promise<Preview> {
  if (isSecret(live)) {
    registerSecrets([live, { ...live, ...(input.merge ?? input.strategic), metadata: live.metadata }], context);
    if (input.revert) throw new Refused("`revert` would write a Secret's values to the journal");
  }
  let before = input.subresource ? await readPatched(live, input, context) : live;
  let after = await send(live, input, context, true);
  for (let tries = 0; tries < 5 && after.metadata.resourceVersion !== before.metadata.resourceVersion; tries++) {
    [before, after] = await Promise.all([readPatched(live, input, context), send(live, input, context, true)]);
  }
  registerSecrets([after], context);
  return { live, before: comparable(before, input), after: comparable(after, input) };
}

function undoOf({ live, before, after }: Preview, { revert, subresource }: PatchInput): Undo[] {
  if (!revert) return [];
  const put_back = { before: mergePatch(after, before), after: mergePatch(before, after) };
  const step = JSON.parse(JSON.stringify({ patch: { ...selectionOf(live), subresource, put_back } })) as Undo["step"];
  return [{ title: `put back the patched fields of ${objectName(live)}`, step, when: revert }];
}

async function readTargets(input: PatchInput, context: ReadContext): Promise<KubeObject[]> {
  const objects = await readForChange(new Api(context), input);
  const found = new Set(objects.map(({ metadata }) => metadata.name));
  const missing = [input.name ?? input.names ?? []].flat().filter((name) => !found.has(name));
  if (missing.length === 0 || input.put_back) return objects;
  const what = describeGate({ targets: [{ ...targetOf(input), names: missing }] });
  throw new StepFailed(`cannot patch ${what}: not found`, { reason: "api" });
}

/** Tells whether an object has been written since. A Secret's values are not digested. */
const stateOf = (live: KubeObject, seen: KubeObject) =>
  isSecret(live) ? live.metadata.resourceVersion : sha256(JSON.stringify(seen));

export const patch = defineAction<{ patch: PatchInput }, Preview[]>({
  name: "patch",
  input: z.strictObject({ patch: patchInput }),
  fields: selectionFields("patch"),
  needs: () => ["cluster"],
  describe({ patch: input }) {
    const what = describeGate({ targets: [targetOf(input)] });
    const body = input.merge ?? input.strategic ?? input.json;
    const isShown = body && !/^secrets?(\.|$)/i.test(input.kind);
    return { summary: `patch ${what}`, detail: isShown ? JSON.stringify(body) : undefined };
  },

  async inspect({ patch: input }, context) {
    const objects = await readTargets(input, context);
    const previews = await mapFew(objects, (object) => preview(object, input, context));
    const changes = previews.filter(isChange);
    if (changes.length === 0) {
      const note = objects.length === 0 ? "nothing matched" : undefined;
      return { state: "right", note, result: { objects: objects.map(withoutValues) } };
    }
    const change = {
      summary: `patch ${nameObjects(changes.map(({ live }) => live))}`,
      diff: await diffRevisions(changes),
      basis: basisOf(changes),
      undos: changes.flatMap((changed) => undoOf(changed, input)),
      memo:
        input.json &&
        changes.map(({ live, before, after }) => [
          objectName(live),
          stateOf(live, before),
          !isSecret(live) && stateOf(live, after),
        ]),
    };
    return { state: "change", change, data: previews };
  },

  async apply({ patch: input }, previews, context) {
    const objects = await mapFew(previews, async (entry) =>
      isChange(entry) ? send(entry.live, input, context, false) : entry.live,
    );
    return { objects: objects.map(withoutValues) };
  },

  /** A JSON patch may not be safe to repeat: it can append to a list. */
  async reattach({ patch: input }, memo, context) {
    if (!input.json) return undefined;
    const objects = await readTargets(input, context);
    const entries = await mapFew(objects, async (live) => {
      const seen = comparable(await readPatched(live, input, context), input);
      return [objectName(live), stateOf(live, seen)] as const;
    });
    const states = new Map(entries);
    const recorded = memo as [name: string, before: string, after: string | false][];
    if (recorded.every(([name, before]) => states.get(name) === before)) return undefined;
    if (recorded.every(([name, , after]) => states.get(name) === after)) return { objects: objects.map(withoutValues) };
    throw new StepFailed("a JSON patch was interrupted, and the objects show neither the old state nor the new", {
      reason: "unknown-outcome",
    });
  },
});
