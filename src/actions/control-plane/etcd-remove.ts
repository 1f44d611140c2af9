import { z } from "zod";
import { defineAction } from "../../action.ts";
import { Etcd, toDecimal } from "../../control-plane/etcd/cluster.ts";
import { type MemberFinder, memberOfHost } from "../../control-plane/etcd/guard.ts";
import { memberWithPeerUrl, whyNotRemove } from "../../control-plane/etcd/status.ts";
import { messageOf, Refused } from "../../errors.ts";
import { pending, poll } from "../../poll.ts";

const input = z.strictObject({
  etcd_remove: z.union([
    z.strictObject({ peer_url: z.url().describe("The member's peer URL") }),
    z.strictObject({ host: z.string().min(1).describe("The inventory name of its host, alive or dead") }),
  ]),
});

const named = ({ etcd_remove: which }: z.infer<typeof input>) => ("host" in which ? which.host : which.peer_url);

export const etcdRemove = defineAction<z.infer<typeof input>, { etcd: Etcd; id: string }>({
  name: "etcd_remove",
  input,
  needs: () => [],
  describe: (given) => ({
    summary: `remove the etcd member of ${named(given)}`,
    disruptions: [{ kind: "irreversible", target: `the etcd member of ${named(given)}` }],
  }),

  async inspect({ etcd_remove: which }, context) {
    const find: MemberFinder =
      "host" in which
        ? await memberOfHost(context, which.host)
        : (status) => memberWithPeerUrl(status, [which.peer_url]);
    const etcd = new Etcd(context);
    const status = await etcd.status();
    const member = find(status);
    if (!member) return { state: "right", note: "etcd has no such member" };
    const reason = context.planning && whyNotRemove(status, member);
    const summary = `remove the etcd member ${member.name} (${member.peer_urls.join(", ")})`;
    return { state: "change", change: { summary, blockers: reason ? [reason] : [] }, data: { etcd, id: member.id } };
  },

  apply(_input, { etcd, id }, context) {
    const { signal } = context;
    let asked = false;
    async function attempt() {
      const status = await etcd.status();
      const member = status.members.find((each) => each.id === id);
      // A leader that goes leaves an election behind it.
      if (!member)
        return status.has_quorum ? { outputs: { voters: status.voters } } : pending("there is no leader yet");
      const reason = whyNotRemove(status, member);
      if (reason && !asked) throw new Refused(reason);
      if (reason) return pending(reason);
      const endpoint = status.members.find((each) => each.healthy && !each.learner && each !== member)?.client_urls[0];
      asked = true;
      try {
        await etcd.client.call(endpoint ?? "", "/cluster/member/remove", { ID: toDecimal(id) }, signal);
        return pending(`${member.name} is still listed`);
      } catch (error) {
        // etcd refuses while a member has been connected for less than five seconds.
        return pending(messageOf(error));
      }
    }
    const progress = (reason: string) => context.progress(reason);
    return context.exclusive("etcd", () => poll(attempt, { what: "etcd to drop the member", signal, progress }));
  },
});
