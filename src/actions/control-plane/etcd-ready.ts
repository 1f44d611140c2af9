import { z } from "zod";
import { defineAction } from "../../action.ts";
import { Etcd } from "../../control-plane/etcd/cluster.ts";
import { describeLearners, whyNotReady } from "../../control-plane/etcd/status.ts";
import { pending } from "../../poll.ts";
import { polledGate } from "./shared.ts";

const input = z.strictObject({
  etcd_ready: z.enum(["quorum", "all"]).describe("A quorum, or every voting member, is healthy and caught up"),
  voters: z.int().positive().optional().describe("There are exactly this many voting members"),
  learners: z.enum(["ignore", "wait"]).default("ignore").describe("Whether a learner holds the gate"),
  alarms: z.enum(["fail", "ignore"]).default("fail").describe("Whether an alarm, such as NOSPACE, holds the gate"),
});

type Input = z.infer<typeof input>;

const what = ({ etcd_ready }: Input) => (etcd_ready === "all" ? "every etcd member" : "an etcd quorum");

export const etcdReady = defineAction({
  name: "etcd_ready",
  input,
  needs: () => [],
  describe: (given) => ({ summary: `wait for ${what(given)}` }),
  ...polledGate(what, ({ etcd_ready, voters, learners, alarms }, context) => {
    const etcd = new Etcd(context);
    return async () => {
      const status = await etcd.status();
      const reason = whyNotReady(status, etcd_ready, alarms === "ignore");
      if (reason) return pending(reason);
      const unpromoted = describeLearners(status);
      if (voters && status.voters !== voters) {
        return pending([`etcd has ${status.voters} voting members, not ${voters}`, ...unpromoted].join("; "));
      }
      if (learners === "wait" && unpromoted.length > 0) return pending(unpromoted.join("; "));
      return { outputs: { ...status } };
    };
  }),
});
