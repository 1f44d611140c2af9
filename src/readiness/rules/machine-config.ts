import { namesOf, specOf } from "../fields.ts";
import { POOLS } from "../kinds.ts";
import { pending, type Rule, ready, unknown } from "../rule.ts";
import { heldByPools, POOL_QUERIES, type PoolSpec, selects } from "./machine-config-pool.ts";

export const machineConfig: Rule = {
  related: () => POOL_QUERIES,
  judge(object, around) {
    if (object.metadata.name.startsWith("rendered-")) return ready("rendered");
    const pools = around.list(POOLS)?.filter((pool) => selects(specOf<PoolSpec>(pool).machineConfigSelector, object));
    if (!pools) return unknown("only its pools can show that it is applied, and they were not read");
    if (pools.length === 0) return pending("no pool selects it");
    return heldByPools(pools, around) ?? ready(`rolled out to ${namesOf(pools)}`);
  },
};
