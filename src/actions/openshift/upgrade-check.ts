import parseVersion from "semver/functions/parse.js";
import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { Budgets, podsToEvict } from "../../drain/obstacles.ts";
import { InvalidInput, Refused } from "../../errors.ts";
import type { KubeObject } from "../../kube/object.ts";
import { oneLine, specOf, statusOf } from "../../readiness/fields.ts";
import type { ObjectSet } from "../../readiness/index.ts";
import { CLUSTER_OPERATORS, NODE_LEASES, NODES, POOLS } from "../../readiness/kinds.ts";
import { isPaused, POOL_QUERIES } from "../../readiness/rules/machine-config-pool.ts";
import { read } from "../control-plane/shared.ts";
import { CLUSTER_VERSION, clusterVersionIn, survey, upgradedNodes } from "./survey.ts";
import {
  ADMIN_ACKS,
  ADMIN_GATES,
  findRelease,
  notUpgradeable,
  openGates,
  pausedPools,
  type Release,
  unhealthy,
  type VersionStatus,
} from "./upgrade-rules.ts";

const SHOWN = 30;

const names = z.array(z.string().min(1)).default([]);
const options = z.strictObject({
  version: z.string().min(1),
  image: z.string().default("").describe("The release image by digest, if no update service offers it"),
  acknowledge: names.describe("The keys of the administrator's gates that are answered"),
  accept_risks: names.describe("The known risks of a conditional update that are accepted"),
  paused_pools: names.describe("The pools that are paused on purpose"),
  strict_budgets: z.boolean().default(false).describe("Goes on although a budget allows no eviction"),
});

type Options = z.infer<typeof options>;

function versionOf(text: string) {
  const version = parseVersion(text);
  if (!version) throw new InvalidInput(`${JSON.stringify(text)} is not a whole version, such as 4.15.2`);
  return version;
}

async function blockingBudgets(context: ReadContext, nodes: string[]): Promise<string[]> {
  const [pods, budgets] = await Promise.all([podsToEvict(context, nodes), Budgets.read(context)]);
  return pods.flatMap((pod) => budgets.deadEnd(pod) ?? []);
}

/** What a new request needs, and all that stands in its way. */
async function assess(wanted: Options, clusterVersion: KubeObject, objects: ObjectSet, context: ReadContext) {
  const from = versionOf(statusOf<VersionStatus>(clusterVersion).desired?.version ?? "");
  const to = versionOf(wanted.version);
  if (to.compare(from) < 0) throw new Refused(`the cluster is at ${from.raw}, and cannot go back to ${to.raw}`);
  const minor = to.major !== from.major || to.minor !== from.minor;
  if (to.major === from.major && to.minor > from.minor + 1) {
    throw new Refused(`${to.raw} skips a minor release: upgrade to ${from.major}.${from.minor + 1} first`);
  }
  const { image, obstacles } = findRelease(clusterVersion, wanted);
  const gates = minor ? openGates(objects, `${from.major}.${from.minor}`) : [];
  // A cluster of one node is not drained.
  const isDrained = !wanted.strict_budgets && objects.held(NODES).length > 1;
  obstacles.push(
    ...(minor ? notUpgradeable(clusterVersion, objects) : []),
    ...gates
      .filter(([key]) => !wanted.acknowledge.includes(key))
      .map(([key, text]) => `an administrator must read this, and then name ${key} in acknowledge: ${oneLine(text)}`),
    ...pausedPools(objects, wanted.paused_pools),
    ...unhealthy(clusterVersion, objects),
    ...(isDrained ? await blockingBudgets(context, upgradedNodes(objects)) : []),
  );
  if (obstacles.length > 0) {
    const rest = obstacles.length > SHOWN ? [`and ${obstacles.length - SHOWN} more`] : [];
    const lines = [`the upgrade from ${from.raw} to ${to.raw} is not started:`, ...obstacles.slice(0, SHOWN), ...rest];
    throw new Refused(lines.join("\n- "));
  }
  return { requested: false, image, acknowledge: gates.map(([key]) => key) };
}

export const upgradeCheck = defineAction({
  name: "upgrade_check",
  input: z.strictObject({ upgrade_check: options.describe("Refuses an OpenShift upgrade that should not start") }),
  needs: () => ["cluster"],
  describe: ({ upgrade_check: { version } }) => ({ summary: `check that the cluster can go to ${version}` }),
  async inspect({ upgrade_check: wanted }, context) {
    const kinds = [CLUSTER_VERSION, CLUSTER_OPERATORS, ...POOL_QUERIES, NODE_LEASES, ADMIN_GATES, ADMIN_ACKS];
    const objects = await survey(context, kinds);
    const clusterVersion = clusterVersionIn(objects);
    const { desired, history = [] } = statusOf<VersionStatus>(clusterVersion);
    const asked = specOf<{ desiredUpdate: Partial<Release> }>(clusterVersion).desiredUpdate;
    const paused = objects
      .held(POOLS)
      .filter(isPaused)
      .map(({ metadata }) => metadata.name);
    if (desired?.version === wanted.version) {
      if (asked?.version && asked.version !== wanted.version) {
        throw new Refused(`the cluster is at ${wanted.version}, but an upgrade to ${asked.version} has been requested`);
      }
      return read({ requested: true, image: desired.image, acknowledge: [], paused });
    }
    if (history[0]?.state !== "Completed") {
      throw new Refused(
        `the cluster is still on its way to ${desired?.version ?? "its first version"}: let that finish`,
      );
    }
    // An earlier request that the cluster has not accepted is about to be replaced, so it is no fault.
    const { desiredUpdate: _, ...spec } = specOf<{ desiredUpdate: unknown }>(clusterVersion);
    return read({ ...(await assess(wanted, { ...clusterVersion, spec }, objects, context)), paused });
  },
});
