import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { Refused, StepFailed } from "../../errors.ts";
import { Api } from "../../kube/api.ts";
import type { KubeObject } from "../../kube/object.ts";
import { selectionOf } from "../../kube/paths.ts";
import { namesOf } from "../../readiness/fields.ts";
import type { ObjectSet } from "../../readiness/index.ts";
import { KUBELET_CONFIGS, MACHINE_CONFIGS } from "../../readiness/kinds.ts";
import {
  badSuffix,
  failedOnSuffix,
  generatedName,
  poolsOf,
  SUFFIX_ANNOTATION,
} from "../../readiness/rules/kubelet-config.ts";
import { isPaused, POOL_QUERIES } from "../../readiness/rules/machine-config-pool.ts";
import { nodeNamesOf, reboots, survey } from "./survey.ts";

const input = z.strictObject({
  kubelet_suffixes: z.strictObject({
    repair: z.boolean().default(false).describe("Repairs a suffix that is not a number, instead of failing"),
  }),
});

interface Repair {
  config: KubeObject;
  suffix: string;
  pools: KubeObject[];
  moves: { stray: KubeObject; to: string }[];
}

function repairsIn(objects: ObjectSet): Repair[] {
  const configs = objects.held(KUBELET_CONFIGS);
  const suffixes = new Map(configs.map((config) => [config, config.metadata.annotations?.[SUFFIX_ANNOTATION]]));
  return configs.filter(badSuffix).map((config) => {
    const pools = poolsOf(config, objects) ?? [];
    const taken = configs
      .filter((other) => poolsOf(other, objects)?.some((pool) => pools.includes(pool)))
      .map((other) => suffixes.get(other));
    const suffix = taken.includes("") ? String(Math.max(...taken.map((one) => Number(one) || 0)) + 1) : "";
    suffixes.set(config, suffix);
    const moves = pools.flatMap((pool) =>
      objects
        .held({ ...MACHINE_CONFIGS, name: generatedName(pool, badSuffix(config)) })
        .map((stray) => ({ stray, to: generatedName(pool, suffix) })),
    );
    return { config, suffix, pools, moves };
  });
}

function fault({ config, moves }: Repair): string {
  const strays = moves.length > 0 ? `, and the stray MachineConfig ${namesOf(moves.map(({ stray }) => stray))}` : "";
  return `KubeletConfig ${config.metadata.name} has the suffix "${badSuffix(config)}", which is not a number${strays}`;
}

const stepsOf = ({ config, suffix, moves }: Repair) => [
  ...moves.map(({ stray, to }) => `move the contents of MachineConfig ${stray.metadata.name} to ${to}, and delete it`),
  `set ${SUFFIX_ANNOTATION} of KubeletConfig ${config.metadata.name} to "${suffix}"`,
];

/**
 * The operator does not answer a changed annotation, and the stray holds the newest settings, so they are copied first.
 * The annotation goes last: until then, an interrupted repair is found again.
 */
async function repair({ config, suffix, pools, moves }: Repair, context: ReadContext): Promise<void> {
  const api = new Api(context);
  for (const { stray, to: name } of moves) {
    const { labels, annotations, ownerReferences } = stray.metadata;
    const old = await api.get({ ...MACHINE_CONFIGS, name });
    const metadata = { name, labels, annotations, ownerReferences, resourceVersion: old?.metadata.resourceVersion };
    await (old ? api.replace({ ...stray, metadata }) : api.create({ ...stray, metadata }));
    await api.delete(selectionOf(stray));
  }
  const renamed = new Map(pools.map((pool) => [generatedName(pool, badSuffix(config)), generatedName(pool, suffix)]));
  const finalizers = [...new Set(config.metadata.finalizers?.map((name) => renamed.get(name) ?? name))];
  await api.patch(selectionOf(config), { metadata: { annotations: { [SUFFIX_ANNOTATION]: suffix }, finalizers } });
  // Up to now the operator could have made a stray again.
  for (const name of renamed.keys()) await api.delete({ ...MACHINE_CONFIGS, name });
}

export const kubeletSuffixes = defineAction<z.infer<typeof input>, { repairs: Repair[]; affected: KubeObject[] }>({
  name: "kubelet_suffixes",
  input,
  needs: () => ["cluster"],
  describe: () => ({ summary: "look for KubeletConfigs whose suffix is not a number" }),
  async inspect({ kubelet_suffixes: wanted }, context) {
    const objects = await survey(context, [KUBELET_CONFIGS, ...POOL_QUERIES]);
    const repairs = repairsIn(objects);
    if (repairs.length === 0) return { state: "right", result: { outputs: { names: [] } } };
    const blocked = objects.held(KUBELET_CONFIGS).filter(failedOnSuffix);
    const affected = [...new Set([...repairs.map(({ config }) => config), ...blocked])];
    const pools = [...new Set(affected.flatMap((config) => poolsOf(config, objects) ?? []))];
    const faults = repairs.map(fault).join("; ");
    if (!wanted.repair) {
      const victims = blocked.length > 0 ? `, and has refused ${namesOf(blocked)}` : "";
      throw new StepFailed(
        `${faults}. The operator then applies no new KubeletConfig${victims}. To repair it, set repair=true: the nodes of ${namesOf(pools)} will reboot.`,
        { reason: "assertion" },
      );
    }
    const paused = pools.filter(isPaused);
    if (paused.length > 0) throw new Refused(`${faults}, but MachineConfigPool ${namesOf(paused)} is paused`);
    context.note({ kind: "found", text: `${faults}.` });
    const change = {
      summary: `repair the suffix of KubeletConfig ${namesOf(repairs.map(({ config }) => config))}`,
      detail: repairs.flatMap(stepsOf).join("\n"),
      disruptions: reboots(nodeNamesOf(pools, objects)),
    };
    return { state: "change", change, data: { repairs, affected } };
  },
  async apply(_input, { repairs, affected }, context) {
    for (const each of repairs) await repair(each, context);
    return { outputs: { names: affected.map(({ metadata }) => metadata.name) } };
  },
});
