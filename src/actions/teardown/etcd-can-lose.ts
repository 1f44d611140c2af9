import { z } from "zod";
import { defineAction } from "../../action.ts";
import { stateHosts } from "../../backup/survey.ts";
import { Etcd } from "../../control-plane/etcd/cluster.ts";
import { memberOfHost } from "../../control-plane/etcd/guard.ts";
import { quorumOf } from "../../control-plane/etcd/status.ts";
import { Refused } from "../../errors.ts";
import { isUnreachable } from "../../poll.ts";

export const etcdCanLose = defineAction<{ etcd_can_lose: string[] }>({
  name: "etcd_can_lose",
  input: z.strictObject({ etcd_can_lose: z.array(z.string()).describe("Hosts that are about to be wiped together") }),
  needs: () => [],
  describe: () => ({ summary: "check that the members that stay keep their quorum" }),
  async inspect({ etcd_can_lose: names }, context) {
    const right = (members: string[]) => ({ state: "right" as const, result: { outputs: { members } } });
    const all = stateHosts(context.inventory).map(({ name }) => name);
    const going = all.filter((name) => names.includes(name));
    if (going.length === 0 || going.length === all.length) return right([]);
    const status = await new Etcd(context).status().catch((error: unknown) => {
      if (!isUnreachable(error)) throw error;
    });
    if (!status) return right([]);
    const finders = await Promise.all(going.map((name) => memberOfHost(context, name)));
    const lost = finders.flatMap((find) => find(status) ?? []);
    const staying = status.members.filter((member) => member.healthy && !member.learner && !lost.includes(member));
    // Without a quorum now, what a member holds may be the only copy.
    if (lost.some(({ reachable }) => reachable) && staying.length < quorumOf(status.voters)) {
      const remain = `${staying.length} healthy of ${status.voters} members would remain`;
      throw new Refused(`wiping ${going.join(", ")} would leave etcd no quorum: ${remain}. Use \`remove-node\`.`);
    }
    return right(lost.map(({ name }) => name));
  },
});
