import { isDeepStrictEqual as isEqual } from "node:util";
import { z } from "zod";
import { type Change, defineAction, type ReadContext, type Result } from "../../action.ts";
import { StepFailed } from "../../errors.ts";
import { Api } from "../../kube/api.ts";
import { sha256 } from "../../kube/authority.ts";
import { type KubeObject, objectName } from "../../kube/object.ts";
import { placed, readLive } from "../kube/apply-preview.ts";
import { inspectGate, passGate, targetsOf } from "../kube/gating.ts";
import { diffRevisions, type Revision } from "../kube/object-diff.ts";
import { Helm, type Installed, type ReleaseSpec, releaseSpec } from "./client.ts";

const byName = (objects: KubeObject[]) => new Map(objects.map((object) => [objectName(object), object]));

function revisionsOf(before: KubeObject[], after: KubeObject[]): Revision[] {
  const [old, fresh] = [byName(before), byName(after)];
  return [...new Set([...fresh.keys(), ...old.keys()])]
    .map((name) => ({ before: old.get(name), after: fresh.get(name) }))
    .filter((revision) => !isEqual(revision.before, revision.after));
}

const resultOf = ({ revision, version }: Installed): Result => ({ outputs: { revision, version } });

async function gateOf(spec: ReleaseSpec, { objects }: Installed, context: ReadContext) {
  return { targets: spec.wait === false ? [] : targetsOf(await placed(objects, spec.namespace, context)) };
}

/** Undefined if the release is as wanted. */
async function upgradeOf(spec: ReleaseSpec, now: Installed, context: ReadContext): Promise<Change | undefined> {
  const helm = new Helm(spec, context);
  const expected = await placed(now.objects, spec.namespace, context);
  const [wanted, live] = await Promise.all([helm.dryRun(), readLive(expected, new Api(context))]);
  const present = byName([...live.values()]);
  const missing = expected.map(objectName).filter((name) => !present.has(name));
  const revisions = revisionsOf(now.objects, wanted.objects);
  // A chart may draw a new password or certificate at each rendering, which is no reason to upgrade.
  const random = revisions.length > 0 ? revisionsOf(wanted.objects, (await helm.dryRun()).objects) : [];
  const steady = revisions.filter(({ after }) => !after || !random.some(({ before }) => before === after));
  const causes = [
    now.status !== "deployed" && `it is ${now.status}`,
    now.version !== wanted.version && `chart ${now.version} to ${wanted.version}`,
    !isEqual(now.values, wanted.values) && "its values differ",
    steady.length > 0 && "its objects differ",
    missing.length > 0 && `${missing.join(", ")} is gone`,
  ].filter(Boolean);
  if (causes.length === 0) return undefined;
  return {
    summary: `upgrade the release ${spec.namespace}/${spec.release}: ${causes.join("; ")}`,
    diff: await diffRevisions(revisions),
    basis: sha256(`${now.revision} ${wanted.version} ${await diffRevisions(steady)}`),
  };
}

async function installOf(spec: ReleaseSpec, context: ReadContext): Promise<Change> {
  const summary = `install the release ${spec.namespace}/${spec.release}`;
  if (!context.planning) return { summary };
  const { gitVersion } = await new Api(context).call<{ gitVersion: string }>({ path: "/version" }, "read the version");
  return { summary, diff: await diffRevisions(revisionsOf([], await new Helm(spec, context).template(gitVersion))) };
}

async function whenReady(spec: ReleaseSpec, context: ReadContext): Promise<Result> {
  const release = await new Helm(spec, context).installed();
  if (!release) throw new StepFailed(`the release ${spec.release} is gone`);
  const gate = await gateOf(spec, release, context);
  if (gate.targets.length > 0) await passGate(gate, context);
  return resultOf(release);
}

export const helm = defineAction<{ helm: ReleaseSpec }>({
  name: "helm",
  input: z.strictObject({ helm: releaseSpec.describe("A Helm release, through the helm program on this machine") }),
  fields: { "helm.version": "text" },
  needs: () => ["cluster"],
  timeout: 10 * 60_000,
  describe: ({ helm: { release, namespace, chart, version } }) => ({
    summary: `release ${chart}${version ? ` ${version}` : ""} as ${namespace}/${release}`,
  }),
  async inspect({ helm: spec }, context) {
    // Asked first, so that a cluster that is not there is reported as by every other action.
    await new Api(context).resource({ kind: "Namespace" });
    const now = await new Helm(spec, context).installed();
    const change = await (now ? upgradeOf(spec, now, context) : installOf(spec, context));
    if (change || !now) return { state: "change", change: change ?? {}, data: undefined };
    const gate = await gateOf(spec, now, context);
    return gate.targets.length > 0
      ? inspectGate(gate, context, () => resultOf(now))
      : { state: "right", result: resultOf(now) };
  },
  async apply({ helm: spec }, _, context) {
    const client = new Helm(spec, context);
    client.output(await context.shellOn(client.here).runOnce(context.key, client.upgradeCommand()));
    return whenReady(spec, context);
  },
  async reattach({ helm: spec }, _, context) {
    // Helm may still be at work. Whatever came of it, the release itself tells.
    await context.shellOn(new Helm(spec, context).here).attach(context.key, context.signal);
    return undefined;
  },
  wait: ({ helm: spec }, context) => whenReady(spec, context),
});
