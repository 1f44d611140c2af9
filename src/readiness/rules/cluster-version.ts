import type { KubeObject } from "../../kube/object.ts";
import { conditionIs, describeCondition, namesOf, specOf, statusOf } from "../fields.ts";
import { CLUSTER_OPERATORS, POOLS } from "../kinds.ts";
import { awaiting, heldBy, pending, type Rule, ready } from "../rule.ts";
import type { Verdict } from "../types.ts";
import { desiredVersion, judgeOperator } from "./cluster-operator.ts";
import { isPaused, judgePool, POOL_QUERIES } from "./machine-config-pool.ts";

interface Release {
  version?: string;
  image?: string;
  state?: string;
}

function unfinished(object: KubeObject): Verdict | undefined {
  const { desiredUpdate: asked } = specOf<{ desiredUpdate: Release }>(object);
  const [latest] = statusOf<{ history: Release[] }>(object).history ?? [];
  if (!latest) return pending("no version in its history yet");
  // An image, where one is given, is what the operator goes by.
  const isAsked = asked?.image ? asked.image === latest.image : !asked?.version || asked.version === latest.version;
  if (!isAsked) {
    const refusal = conditionIs(object, "ReleaseAccepted", "False");
    const why = refusal ? `: ${describeCondition(refusal)}` : "";
    return pending(`the update to ${asked?.version || asked?.image} has not begun${why}`);
  }
  const desired = desiredVersion(object) ?? latest.version;
  return (
    heldBy(object, "Failing", "Progressing") ??
    awaiting(object, "Available") ??
    (latest.state === "Completed" && latest.version === desired ? undefined : pending(`${desired} is not completed`))
  );
}

function laggards(objects: readonly KubeObject[], judgeOne: (object: KubeObject) => Verdict): Verdict | undefined {
  const behind = objects.filter((object) => judgeOne(object).verdict !== "ready");
  const [first] = behind;
  return (
    first && pending(`waiting for ${first.kind} ${namesOf(behind)} (${first.metadata.name}: ${judgeOne(first).reason})`)
  );
}

export const clusterVersion: Rule = {
  observesGeneration: true,
  related: () => [CLUSTER_OPERATORS, ...POOL_QUERIES],
  judge(object, around) {
    const desired = desiredVersion(object);
    const pools = around.list(POOLS) ?? [];
    const paused = pools.filter(isPaused);
    return (
      unfinished(object) ??
      laggards(around.list(CLUSTER_OPERATORS) ?? [], (operator) => judgeOperator(operator, desired)) ??
      laggards(
        pools.filter((pool) => !isPaused(pool)),
        (pool) => judgePool(pool, around),
      ) ??
      ready(`at ${desired}${paused.length > 0 ? `, apart from paused pools: ${namesOf(paused)}` : ""}`)
    );
  },
};
