import type { KubeObject } from "../../kube/object.ts";
import { describeCondition, namesOf, oneLine } from "../../readiness/fields.ts";
import { KUBELET_CONFIGS, MACHINE_CONFIGS } from "../../readiness/kinds.ts";
import {
  badSuffix,
  failedOnSuffix,
  failureOf,
  generatedName,
  poolsOf,
  SUFFIX_ANNOTATION,
} from "../../readiness/rules/kubelet-config.ts";
import { kubectl } from "../commands.ts";
import type { Cause, Story } from "../lead.ts";
import type { Scene } from "../scene.ts";

function suffixStory(config: KubeObject, suffix: string, victims: KubeObject[], scene: Scene): Story {
  const { name } = config.metadata;
  const pools = poolsOf(config, scene.objects) ?? [];
  const strayNames = [
    ...pools.map((pool) => generatedName(pool, suffix)),
    ...(config.metadata.finalizers ?? []).filter((one) => one.endsWith(`-generated-kubelet-${suffix}`)),
  ];
  const strays = [...new Set(strayNames)].flatMap((one) => scene.find(MACHINE_CONFIGS, undefined, one) ?? []);
  return {
    summary: `KubeletConfig ${name} has the annotation ${SUFFIX_ANNOTATION}: ${suffix}, which is not a number, so no further KubeletConfig for its pool is applied.`,
    chain: [
      "the machine config operator numbers a new KubeletConfig after the suffixes of the others",
      `KubeletConfig ${name} has the suffix "${suffix}"`,
      `the operator took it from a MachineConfig's name, misled by a dash in the pool's name${pools.length > 0 ? `, ${namesOf(pools)}` : ""}`,
    ],
    evidence: [
      ...victims.map((one) => `KubeletConfig ${one.metadata.name}: ${scene.verdict(one).reason}`),
      ...strays.map(({ metadata }) => `MachineConfig ${metadata.name} is a stray made from that suffix.`),
      "The repair changes the pool's render, so its nodes reboot.",
    ],
    // Deleting the stray by hand would lose the settings that only it holds.
    fix: "keelhaul run openshift/kubelet-config --set repair=true",
  };
}

export const kubeletConfigSuffix: Cause = (scene) =>
  scene.all(KUBELET_CONFIGS).flatMap((config) => {
    const suffix = badSuffix(config);
    if (!suffix) return [];
    const victims = scene.all(KUBELET_CONFIGS).filter(failedOnSuffix);
    return {
      cause: "kubelet-config-suffix",
      key: config.metadata.name,
      subjects: [...victims, config],
      root: true,
      tell: () => suffixStory(config, suffix, victims, scene),
    };
  });

export const kubeletConfigFailure: Cause = (scene) =>
  scene.unready(KUBELET_CONFIGS).flatMap((config) => {
    const failure = failureOf(config);
    if (!failure) return [];
    return {
      cause: "kubelet-config-failure",
      key: config.metadata.name,
      subjects: [config],
      root: true,
      tell: () => ({
        summary: `The machine config operator refused KubeletConfig ${config.metadata.name}: ${oneLine(failure.message ?? "it gave no reason")}`,
        chain: ["no MachineConfig was made from it, so its pool can show Updated without it"],
        evidence: [describeCondition(failure)],
        fix: kubectl("edit", config),
      }),
    };
  });
