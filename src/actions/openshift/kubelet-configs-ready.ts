import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { StepFailed } from "../../errors.ts";
import type { Gate } from "../../gate/index.ts";
import { Api } from "../../kube/api.ts";
import type { KubeObject } from "../../kube/object.ts";
import { namesOf, some, specOf } from "../../readiness/fields.ts";
import type { ObjectSet } from "../../readiness/index.ts";
import { KUBELET_CONFIGS, MACHINE_CONFIGS, POOLS } from "../../readiness/kinds.ts";
import { contentsOf } from "../../readiness/machine-configs.ts";
import {
  badSuffix,
  failedOnSuffix,
  generatedNames,
  KUBELET_FILE,
  poolsOf,
} from "../../readiness/rules/kubelet-config.ts";
import { type PoolSpec, sourcesOf } from "../../readiness/rules/machine-config-pool.ts";
import { inspectGate, passGate } from "../kube/gating.ts";
import { survey } from "./survey.ts";

const input = z.strictObject({
  kubelet_configs_ready: z.strictObject({
    names: z.array(z.string().min(1)).min(1),
    in_effect: z.array(z.string().min(1)).default([]).describe("Those of them that no other may override"),
  }),
});

type Wanted = z.infer<typeof input>["kubelet_configs_ready"];

const gateOf = (names: string[]): Gate => ({ targets: [{ ...KUBELET_CONFIGS, names: [...new Set(names)] }] });

/** Every generated MachineConfig writes the same file, and the last by name wins. */
function overridden(config: KubeObject, pool: KubeObject, objects: ObjectSet): string | undefined {
  const fileOf = (name = "") =>
    objects.held({ ...MACHINE_CONFIGS, name }).map((one) => contentsOf(one).get(KUBELET_FILE))[0];
  const sources = sourcesOf(pool);
  const own = fileOf(generatedNames(config, pool).find((name) => sources.includes(name)));
  const rendered = fileOf(specOf<PoolSpec>(pool).configuration?.name);
  if (!own || !rendered || own === rendered) return undefined;
  const winner = sources.findLast((name) => fileOf(name) === rendered) ?? "another";
  return `KubeletConfig ${config.metadata.name} has no effect on pool ${pool.metadata.name}: MachineConfig ${winner} overrides it. Put the settings in the KubeletConfig behind that one.`;
}

async function conclude({ in_effect }: Wanted, context: ReadContext): Promise<void> {
  const objects = await survey(context, [KUBELET_CONFIGS, POOLS, MACHINE_CONFIGS]);
  const faults = in_effect
    .flatMap((name) => objects.held({ ...KUBELET_CONFIGS, name }))
    .flatMap((config) => (poolsOf(config, objects) ?? []).flatMap((pool) => overridden(config, pool, objects) ?? []));
  if (faults.length > 0) throw new StepFailed(faults.join("\n"), { reason: "gate" });
  const bad = objects.held(KUBELET_CONFIGS).filter(badSuffix);
  if (bad.length === 0) return;
  const text = `The operator gave KubeletConfig ${namesOf(bad)} a suffix that is not a number, so it will refuse the next one. Run openshift/kubelet-config with repair=true.`;
  context.note({ kind: "left", text });
}

export const kubeletConfigsReady = defineAction({
  name: "kubelet_configs_ready",
  input,
  needs: () => ["cluster"],
  timeout: 60 * 60_000,
  describe: ({ kubelet_configs_ready: { names } }) => ({
    summary: `wait until the pools have rolled out ${some(names)}`,
  }),
  async inspect({ kubelet_configs_ready: wanted }, context) {
    const found = await inspectGate(gateOf(wanted.names), context, () => ({}));
    if (found.state === "right") await conclude(wanted, context);
    return found;
  },
  async wait({ kubelet_configs_ready: wanted }, context) {
    // After a repair the old Failure stands until the operator's next try, which can be minutes away.
    const configs = await new Api(context).list(KUBELET_CONFIGS);
    if (!configs.some(badSuffix)) {
      const stale = configs.filter(failedOnSuffix);
      const names = stale.map(({ metadata }) => metadata.name).filter((name) => wanted.names.includes(name));
      const until = {
        source: "the operator has tried it again",
        test: (config: KubeObject) => !failedOnSuffix(config),
      };
      if (names.length > 0) await passGate({ ...gateOf(names), until }, context);
    }
    await passGate(gateOf(wanted.names), context);
    await conclude(wanted, context);
  },
});
