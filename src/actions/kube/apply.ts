import { z } from "zod";
import { type Change, defineAction, type ReadContext, type Result } from "../../action.ts";
import { mapFew } from "../../async.ts";
import { Api } from "../../kube/api.ts";
import { type KubeObject, objectName } from "../../kube/object.ts";
import { displayUrl } from "../../net/fetch.ts";
import { some } from "../../readiness/fields.ts";
import { isRecord } from "../../source/values.ts";
import { type Outcome, placed, preview } from "./apply-preview.ts";
import { goneGate, inspectGate, nameObjects, passGate, targetsOf } from "./gating.ts";
import { readManifests, type Source, withoutRepeats } from "./manifests.ts";
import { basisOf, diffRevisions } from "./object-diff.ts";
import { registerSecrets, withoutValues } from "./secrets.ts";
import { filled } from "./selection.ts";

const source = z.union([filled("path"), z.looseObject({ apiVersion: z.string(), kind: z.string() })]);
const sources = z.union([source, z.array(source)]);
const longForm = z.strictObject({
  from: sources.describe("A file, a folder, a URL or an object, or a list of them"),
  namespace: filled("namespace").optional().describe("For objects that name none"),
  force: z.boolean().optional().describe("Take over fields that another manager owns"),
  template: z.boolean().optional().describe("false leaves ${{ }} in files as it is"),
  wait: z.boolean().optional().describe("Wait until every object is ready"),
});
const input = z.strictObject({ apply: z.union([longForm, sources]) });

type Step = z.infer<typeof input>;
type Options = z.infer<typeof longForm>;

/** What others need comes first. Webhooks come last, as one whose backend is still starting refuses everything. */
const WAVES: Record<string, number> = {
  CustomResourceDefinition: 0,
  Namespace: 0,
  ...Object.fromEntries(
    ["ServiceAccount", "Role", "ClusterRole", "ConfigMap", "Secret", "PriorityClass", "RuntimeClass", "StorageClass"]
      .concat("LimitRange", "ResourceQuota")
      .map((kind) => [kind, 1]),
  ),
  MutatingWebhookConfiguration: 3,
  ValidatingWebhookConfiguration: 3,
};
const waveOf = ({ kind }: KubeObject) => WAVES[kind] ?? 2;

const optionsOf = ({ apply: form }: Step): Options =>
  isRecord(form) && !("kind" in form) ? (form as Options) : { from: form as Options["from"] };

function describeSource(from: Source): string {
  if (typeof from === "string") return displayUrl(from);
  return isRecord(from.metadata) ? objectName(from as KubeObject) : String(from.kind);
}

async function wantedObjects({ from, template = true, namespace }: Options, context: ReadContext) {
  const objects = registerSecrets(await readManifests([from].flat(), template, context), context);
  return withoutRepeats(await placed(objects, namespace, context));
}

const resultOf = (objects: KubeObject[]): Result => ({ objects: objects.map(withoutValues) });

async function changeOf(changes: Outcome[], total: number, context: ReadContext): Promise<Change> {
  const created = changes.filter(({ live }) => !live).map(({ wanted }) => wanted);
  const updated = changes.filter(({ live }) => live).map(({ wanted }) => wanted);
  const parts = [
    created.length > 0 && `create ${nameObjects(created)}`,
    updated.length > 0 && `update ${nameObjects(updated)}`,
  ].filter(Boolean);
  const rest = total > changes.length ? ` (${total - changes.length} already right)` : "";
  return {
    summary: parts.join(", ") + rest,
    // A run has no use for the whole text of each new object.
    diff: (await diffRevisions(changes.filter(({ live }) => live || context.planning))) || undefined,
    basis: basisOf(changes),
    blockers: changes.flatMap(({ blocker }) => blocker ?? []),
  };
}

export const apply = defineAction<Step, Outcome[]>({
  name: "apply",
  input,
  fields: { apply: "template", "apply.#": "template", "apply.from": "file", "apply.from.#": "file" },
  needs: () => ["cluster"],
  describe: (step) => ({ summary: `apply ${some([optionsOf(step).from].flat().map(describeSource)) || "nothing"}` }),

  async inspect(step, context) {
    const options = optionsOf(step);
    const objects = await wantedObjects(options, context);
    const outcomes = await preview(objects, options.force ?? false, context);
    const changes = outcomes.filter(({ isRight }) => !isRight);
    if (changes.length > 0) {
      return { state: "change", change: await changeOf(changes, objects.length, context), data: outcomes };
    }
    if (options.wait && objects.length > 0) return inspectGate({ targets: targetsOf(objects) }, context, resultOf);
    return { state: "right", result: resultOf(outcomes.flatMap(({ live }) => live ?? [])) };
  },

  async apply(step, outcomes, context) {
    const { force, wait } = optionsOf(step);
    const api = new Api(context);
    const changes = outcomes.filter(({ isRight }) => !isRight).map(({ wanted }) => wanted);
    const doomed = outcomes.flatMap((outcome) => outcome.doomed ?? []);
    if (doomed.length > 0) await passGate(goneGate(doomed), context);
    const applied = new Map<KubeObject, KubeObject>();
    for (const wave of [0, 1, 2, 3]) {
      await mapFew(
        changes.filter((object) => waveOf(object) === wave),
        async (object) => {
          applied.set(object, await api.apply(object, { force }));
          context.progress(`${applied.size} of ${changes.length} applied`);
        },
      );
    }
    const objects = outcomes.flatMap(({ wanted, live }) => applied.get(wanted) ?? live ?? []);
    return resultOf(wait ? await passGate({ targets: targetsOf(objects) }, context) : objects);
  },

  /** With `wait`, when there was nothing to change. */
  async wait(step, context) {
    return resultOf(await passGate({ targets: targetsOf(await wantedObjects(optionsOf(step), context)) }, context));
  },
});
