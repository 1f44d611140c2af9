import { existsSync } from "node:fs";
import { z } from "zod";
import { defineAction } from "../../action.ts";
import { Etcd } from "../../control-plane/etcd/cluster.ts";
import { saveSnapshot } from "../../control-plane/etcd/snapshot.ts";
import { whyNotReady } from "../../control-plane/etcd/status.ts";
import { StepFailed } from "../../errors.ts";
import { describeBytes } from "../../source/limits.ts";

export const etcdSnapshot = defineAction<{ etcd_snapshot: string }, string>({
  name: "etcd_snapshot",
  input: z.strictObject({ etcd_snapshot: z.string().min(1).describe("The file on this machine to save it in") }),
  needs: () => [],
  timeout: 30 * 60_000,
  describe: ({ etcd_snapshot: path }) => ({ summary: `save a snapshot of etcd in ${path}`, offline: true }),
  async inspect({ etcd_snapshot }, context) {
    const path = context.pathOf(etcd_snapshot);
    const summary = `save a snapshot of etcd in ${path}${existsSync(path) ? ", replacing that file" : ""}`;
    return { state: "change", change: { summary }, data: path };
  },
  async apply(_input, path, context) {
    const etcd = new Etcd(context);
    const status = await etcd.status();
    const voters = status.members.filter(({ healthy, learner }) => healthy && !learner);
    // Sending it is work, which the leader is spared.
    const member = voters.find(({ name }) => name !== status.leader) ?? voters[0];
    if (!member) throw new StepFailed(`a snapshot could be out of date: ${whyNotReady(status, "quorum", true)}`);
    const progress = (bytes: number) => context.progress(`${describeBytes(bytes)} from ${member.name}`);
    const saved = await saveSnapshot(etcd.client, member.client_urls[0] ?? "", path, {
      signal: context.signal,
      progress,
    });
    return {
      outputs: { path, ...saved, revision: status.revision, member: member.name, version: member.version ?? "" },
    };
  },
});
