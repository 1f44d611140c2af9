import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { judge, ObjectSet } from "../../../src/readiness/index.ts";
import { parseManifests } from "../../../src/source/manifests.ts";
import { hasOutside, outside } from "../../support/outside.ts";

const read = (...path) => readFileSync(outside(...path), "utf8");

function table(...path) {
  if (!hasOutside) return [];
  const [head, ...rows] = read(...path)
    .trim()
    .split("\n")
    .map((line) => line.split("\t"));
  return rows.map((row) => Object.fromEntries(head.map((column, index) => [column, row[index]])));
}

const SAME = { Healthy: "ready", Progressing: "pending", Suspended: "pending", Degraded: "failed", none: "unknown" };

/** Where readiness is deliberately not Argo CD's health. */
const DIFFERENT = {
  "core/pod-crashloop.yaml": ["pending", "a crash loop ends once what the pod needs is up"],
  "core/pod-running-restart-never.yaml": ["ready", "it is Ready; Argo CD takes it for a hook that must finish"],
  "core/hpa-v1-healthy.yaml": ["pending", "ScalingActive is False: without metrics it scales nothing"],
  "core/hpa-v2-degraded.yaml": ["pending", "its target may be created later"],
  "custom/certificate-degraded_configError.yaml": ["pending", "Ready=False does not say that it is final"],
  "custom/certificate-progressing_noStatus.yaml": ["unknown", "with no rule for the kind, a status may never come"],
  "custom/deploymentconfig-degraded.yaml": ["pending", "the rollout is under way and has not timed out"],
  "custom/ingresscontroller-degraded.yaml": ["pending", "operators are Degraded for a while in every install"],
  "custom/storagecluster-degraded.yaml": ["pending", "its operator keeps trying"],
  "custom/subscription-catalog_sources_unhealthy.yaml": ["pending", "a catalog's pod comes back"],
  "custom/subscription-install_plan_manual_upgrade_pending.yaml": ["pending", "the upgrade awaits approval"],
};

describe.skipIf(!hasOutside)("real objects", () => {
  test.each(table("health/expected.tsv"))("$file, which Argo CD calls $verdict", ({ file, verdict }) => {
    // One of them has no metadata at all.
    const object = { metadata: { name: "unnamed" }, ...parse(read("health", file), { uniqueKeys: false }) };
    const result = judge(object, new ObjectSet([object]));
    expect(result.verdict).toBe(DIFFERENT[file]?.[0] ?? SAME[verdict]);
    expect(result.reason).not.toMatch(/^$|undefined|NaN/);
    if (DIFFERENT[file]) expect(DIFFERENT[file][0]).not.toBe(SAME[verdict]);
  });

  test.each(table("openshift/upgrades/expected.tsv"))("OpenShift dump $scenario", (facts) => {
    const objects = ["cv", "co", "mcp", "node"].flatMap((name) =>
      parseManifests(read("openshift/upgrades", facts.scenario, `${name}.yaml`), name),
    );
    const around = new ObjectSet(objects);
    const ofKind = (kind) => objects.filter((object) => object.kind === kind);
    const names = (list) => list.map(({ metadata }) => metadata.name).toSorted();
    const ready = (kind) => names(ofKind(kind).filter((object) => judge(object, around).verdict === "ready"));
    const listed = (...cells) =>
      [...new Set<string>(cells.flatMap((cell) => (cell === "-" ? [] : cell.split(","))))].toSorted();

    const isDone = facts.scenario === "not-upgrading";
    expect(judge(ofKind("ClusterVersion")[0], around).verdict).toBe(isDone ? "ready" : "pending");
    expect(ready("MachineConfigPool")).toEqual(listed(facts.pools_done));
    expect(ready("Node")).toHaveLength(Number(facts.nodes_ready));

    const troubled = listed(facts.operators_unavailable, facts.operators_degraded, facts.operators_progressing);
    const operators = ofKind("ClusterOperator");
    expect(names(operators.filter((one) => judge(one, new ObjectSet()).verdict !== "ready"))).toEqual(troubled);
    const updated = names(
      operators.filter(({ status }: any) =>
        status.versions.some(({ name, version }) => name === "operator" && version === facts.desired_version),
      ),
    );
    expect(updated).toHaveLength(Number(facts.operators_at_desired_version));
    expect(ready("ClusterOperator")).toEqual(updated.filter((name) => !troubled.includes(name)));
  });
});
