import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { InvalidInput, Refused, StepFailed } from "../../errors.ts";
import { Api } from "../../kube/api.ts";
import { type KubeObject, objectName } from "../../kube/object.ts";
import { namesOf } from "../../readiness/fields.ts";
import type { ObjectSet } from "../../readiness/index.ts";
import { isKind, KUBELET_CONFIGS, NODES, POOLS } from "../../readiness/kinds.ts";
import { poolsOf } from "../../readiness/rules/kubelet-config.ts";
import { isPaused } from "../../readiness/rules/machine-config-pool.ts";
import { apply } from "../kube/apply.ts";
import type { Outcome } from "../kube/apply-preview.ts";
import { readManifests } from "../kube/manifests.ts";
import { nodeNamesOf, reboots, survey } from "./survey.ts";

const options = z.strictObject({
  file: z.string().default("").describe("KubeletConfig manifests, instead of the next three"),
  pool: z.string().min(1).default("worker"),
  name: z.string().default("").describe("POOL-kubelet if empty"),
  settings: z.record(z.string(), z.unknown()).default({}).describe("The kubelet's settings"),
  force: z.boolean().default(false).describe("Takes over fields that another manager owns"),
});

type Options = z.infer<typeof options>;

/** The label that OpenShift gives its own two pools. */
const labelOf = (pool: string) => `pools.operator.machineconfiguration.openshift.io/${pool}`;

async function configsOf({ file, pool, name, settings }: Options, context: ReadContext): Promise<KubeObject[]> {
  if (!file) {
    const spec = { machineConfigPoolSelector: { matchLabels: { [labelOf(pool)]: "" } }, kubeletConfig: settings };
    const metadata = { name: name || `${pool}-kubelet` };
    return [{ apiVersion: `${KUBELET_CONFIGS.group}/v1`, kind: KUBELET_CONFIGS.kind, metadata, spec }];
  }
  const configs = await readManifests([file], false, context);
  const other = configs.find((object) => !isKind(object, KUBELET_CONFIGS));
  if (other) throw new InvalidInput({ message: `${objectName(other)} is not a KubeletConfig`, at: { file } });
  return configs;
}

/** A custom pool may lack its label. Gives it that among `objects`, and says whether it did. */
function labelPool(name: string, objects: ObjectSet): boolean {
  const [pool] = objects.held({ ...POOLS, name });
  if (!pool) {
    throw new StepFailed(
      `the cluster has no MachineConfigPool ${name} (it has: ${namesOf(objects.held(POOLS)) || "none"})`,
    );
  }
  const { labels } = pool.metadata;
  objects.set({ ...pool, metadata: { ...pool.metadata, labels: { ...labels, [labelOf(name)]: "" } } });
  return labels?.[labelOf(name)] !== "";
}

function poolsFor(config: KubeObject, objects: ObjectSet): KubeObject[] {
  const pools = poolsOf(config, objects) ?? [];
  if (pools.length === 0) throw new StepFailed(`${objectName(config)} selects no MachineConfigPool`);
  return pools;
}

function warnOfOthers(configs: KubeObject[], pools: KubeObject[], objects: ObjectSet, context: ReadContext): void {
  const others = objects
    .held(KUBELET_CONFIGS)
    .filter(({ metadata }) => !configs.some((config) => config.metadata.name === metadata.name))
    .filter((other) => poolsOf(other, objects)?.some((pool) => pools.includes(pool)));
  if (others.length === 0) return;
  const text = `KubeletConfig ${namesOf(others)} is for the same pool. They are not merged: the newest replaces the others' settings.`;
  context.note({ kind: "warning", text });
}

const applying = (configs: KubeObject[], { force }: Options) => ({ apply: { from: configs, force } });
const resultOf = (configs: KubeObject[]) => ({ outputs: { names: configs.map(({ metadata }) => metadata.name) } });

interface Data {
  configs: KubeObject[];
  outcomes: Outcome[];
  lacksLabel: boolean;
}

export const kubeletConfig = defineAction<{ kubelet_config: Options }, Data>({
  name: "kubelet_config",
  input: z.strictObject({ kubelet_config: options.describe("Applies KubeletConfigs") }),
  needs: () => ["cluster"],
  describe: ({ kubelet_config: { file, pool } }) => ({
    summary: file ? `apply ${file}` : `apply a KubeletConfig for pool ${pool}`,
    disruptions: reboots([file ? "the nodes of its pools" : `the nodes of pool ${pool}`]),
  }),
  async inspect({ kubelet_config: wanted }, context) {
    const configs = await configsOf(wanted, context);
    const objects = await survey(context, [KUBELET_CONFIGS, POOLS, NODES]);
    const lacksLabel = !wanted.file && labelPool(wanted.pool, objects);
    const pools = [...new Set(configs.flatMap((config) => poolsFor(config, objects)))];
    const found = await apply.inspect(applying(configs, wanted), context);
    const applied = found.state === "change" ? found : undefined;
    if (!applied && !lacksLabel) return { state: "right", result: resultOf(configs) };
    const paused = pools.filter(isPaused);
    if (paused.length > 0)
      throw new Refused(`MachineConfigPool ${namesOf(paused)} is paused, so it would not roll this out`);
    warnOfOthers(configs, pools, objects, context);
    const change = {
      ...applied?.change,
      detail: lacksLabel ? `label MachineConfigPool ${wanted.pool} with ${labelOf(wanted.pool)}` : undefined,
      disruptions: reboots(nodeNamesOf(pools, objects)),
    };
    return { state: "change", change, data: { configs, outcomes: applied?.data ?? [], lacksLabel } };
  },
  async apply({ kubelet_config: wanted }, { configs, outcomes, lacksLabel }, context) {
    const label = { metadata: { labels: { [labelOf(wanted.pool)]: "" } } };
    if (lacksLabel) await new Api(context).patch({ ...POOLS, name: wanted.pool }, label);
    await apply.apply?.(applying(configs, wanted), outcomes, context);
    return resultOf(configs);
  },
});
