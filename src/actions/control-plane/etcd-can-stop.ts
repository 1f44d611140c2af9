import { z } from "zod";
import { defineAction } from "../../action.ts";
import { memberOfHost, requireMayStop } from "../../control-plane/etcd/guard.ts";
import { quorumPolicy } from "../../control-plane/types.ts";

export const etcdCanStop = defineAction({
  name: "etcd_can_stop",
  input: z.strictObject({
    etcd_can_stop: z.string().min(1).describe("The inventory name of the host whose member is about to stop"),
    quorum: quorumPolicy,
  }),
  needs: () => [],
  timeout: 60_000,
  describe: ({ etcd_can_stop: host }) => ({ summary: `check that etcd keeps its quorum without ${host}` }),
  async inspect({ etcd_can_stop: host, quorum }, context) {
    await requireMayStop(context, await memberOfHost(context, host), quorum);
    return { state: "right" };
  },
});
