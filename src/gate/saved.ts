import type { KubeObject } from "../kube/object.ts";
import { groupOf } from "../kube/paths.ts";
import { matchesSelector } from "../kube/selector.ts";
import type { ObjectSet, Verdict } from "../readiness/index.ts";
import { judgeObject } from "./judge-object.ts";
import { Tally } from "./tally.ts";
import type { Gate, Target } from "./types.ts";

/** With no cluster to ask, these stand in for discovery. */
const SHORT_NAMES: Record<string, string> = {
  cm: "configmap",
  co: "clusteroperator",
  crd: "customresourcedefinition",
  dc: "deploymentconfig",
  deploy: "deployment",
  ds: "daemonset",
  ing: "ingress",
  mc: "machineconfig",
  mcp: "machineconfigpool",
  no: "node",
  ns: "namespace",
  pdb: "poddisruptionbudget",
  po: "pod",
  pvc: "persistentvolumeclaim",
  rs: "replicaset",
  sts: "statefulset",
  svc: "service",
};

function isOfKind({ kind, apiVersion }: KubeObject, typed: string): boolean {
  const [word = "", ...group] = typed.toLowerCase().split(".");
  const own = kind.toLowerCase();
  const spellings = [own, `${own}s`, `${own}es`, own.replace(/y$/, "ies")];
  return (
    spellings.includes(SHORT_NAMES[word] ?? word) && (group.length === 0 || group.join(".") === groupOf(apiVersion))
  );
}

/** An empty kind selects every kind. */
function selects({ kind, namespace, names, selector }: Target, object: KubeObject): boolean {
  const { metadata } = object;
  if (kind !== "" && !isOfKind(object, kind)) return false;
  if (namespace && (metadata.namespace ?? (kind === "" ? "" : namespace)) !== namespace) return false;
  return (names?.includes(metadata.name) ?? true) && matchesSelector(selector ?? "", metadata.labels);
}

/** The gate over saved objects, each judged among the rest. */
export function judgeSaved(gate: Gate, saved: ObjectSet) {
  const objects = saved.all().filter((object) => gate.targets.some((target) => selects(target, object)));
  const tally = new Tally(gate);
  const each = objects.map((object) => {
    const verdict = judgeObject(object, saved, gate);
    tally.record({ object }, verdict);
    const { namespace, name } = object.metadata;
    return { kind: object.kind, namespace, name, ...verdict };
  });
  const missing = gate.targets.flatMap((target) =>
    (target.names ?? [])
      .filter((name) => !objects.some((object) => selects({ ...target, names: [name] }, object)))
      .map((name) => `${target.kind} ${name}`),
  );
  const verdict: Verdict = tally.verdict(missing);
  return { verdict, each };
}
