import { z } from "zod";
import { defineAction } from "../../action.ts";
import { scoped } from "../../async.ts";
import { quorumOf } from "../../control-plane/etcd/status.ts";
import { messageOf, StepFailed } from "../../errors.ts";
import { isUnreachable, type Pending, pending } from "../../poll.ts";
import { polledGate } from "./shared.ts";

const input = z.strictObject({
  majority_up: z.string().min(1).describe("A group of the inventory, most of whose hosts must answer"),
});

const what = ({ majority_up: group }: z.infer<typeof input>) => `most hosts of ${group} to answer`;

export const majorityUp = defineAction({
  name: "majority_up",
  input,
  needs: () => [],
  describe: (given) => ({ summary: `wait for ${what(given)}` }),
  ...polledGate(what, ({ majority_up: group }, context) => {
    const hosts = context.inventory.groups.get(group) ?? [];
    if (hosts.length === 0) throw new StepFailed(`the inventory has no hosts in ${group}`);
    const wanted = quorumOf(hosts.length);
    // It ends with the last answer that is needed, so a dead host costs nothing.
    const askAll = (signal: AbortSignal) =>
      new Promise<object | Pending>((resolve, reject) => {
        const faults: unknown[] = [];
        let up = 0;
        function failed(error: unknown) {
          if (hosts.length - faults.push(error) >= wanted) return;
          if (faults.some(isUnreachable)) resolve(pending(faults.map(messageOf).join("; ")));
          else reject(error);
        }
        for (const host of hosts) {
          context
            .shellOn(host)
            .probe({ script: "true", signal })
            .then(() => ++up === wanted && resolve({}), failed);
        }
      });
    return () => scoped(context.signal, askAll);
  }),
});
