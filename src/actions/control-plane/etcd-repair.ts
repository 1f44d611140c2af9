import { z } from "zod";
import { type ApplyContext, defineAction } from "../../action.ts";
import { Etcd, toDecimal } from "../../control-plane/etcd/cluster.ts";
import { type EtcdStatus, whyNotReady } from "../../control-plane/etcd/status.ts";
import { messageOf, StepFailed } from "../../errors.ts";
import { pending, poll } from "../../poll.ts";

const PROOF_KEY = btoa("/keelhaul/write-check");

const fullOnes = ({ alarms }: EtcdStatus) => alarms.filter(({ alarm }) => alarm === "NOSPACE");

function withQuorum(etcd: Etcd, { signal }: ApplyContext): Promise<EtcdStatus> {
  async function check() {
    const status = await etcd.status();
    const reason = whyNotReady(status, "quorum", true);
    return reason ? pending(reason) : status;
  }
  return poll(check, { what: "an etcd quorum", signal });
}

/** Only the member that took the request has surely finished. The others are done when they stop shrinking. */
async function awaitCompacted(etcd: Etcd, endpoint: string, { signal }: ApplyContext): Promise<void> {
  let last: string | undefined;
  async function check() {
    const previous = last;
    last = (await etcd.client.call<{ dbSizeInUse?: string }>(endpoint, "/maintenance/status", {}, signal)).dbSizeInUse;
    return last === previous || pending("it is still compacting");
  }
  await poll(check, { what: `${endpoint} to compact`, signal, interval: 300 });
}

async function repair(etcd: Etcd, context: ApplyContext): Promise<void> {
  const status = await withQuorum(etcd, context);
  const call = (endpoint: string, path: string, request: object) =>
    etcd.client.call(endpoint, path, request, context.signal, context.deadline - Date.now());
  // A member blocks while it defragments, so the leader goes last.
  const members = status.members
    .filter(({ healthy, learner }) => healthy && !learner)
    .sort((a, b) => Number(a.name === status.leader) - Number(b.name === status.leader));
  const first = members[0]?.client_urls[0] ?? "";

  context.progress(`compacting to revision ${status.revision}`);
  await call(first, "/kv/compaction", { revision: status.revision, physical: true }).catch((error: unknown) => {
    if (!messageOf(error).includes("has been compacted")) throw error;
  });
  for (const {
    name,
    client_urls: [endpoint = ""],
  } of members) {
    context.progress(`defragmenting ${name}`);
    await awaitCompacted(etcd, endpoint, context);
    await call(endpoint, "/maintenance/defragment", {});
  }
  for (const { id } of fullOnes(await withQuorum(etcd, context))) {
    await call(first, "/maintenance/alarm", { action: "DEACTIVATE", memberID: toDecimal(id), alarm: "NOSPACE" });
  }
  try {
    for (const {
      client_urls: [endpoint = ""],
    } of members)
      await call(endpoint, "/kv/put", { key: PROOF_KEY });
  } catch (error) {
    if (!messageOf(error).includes("space exceeded")) throw error;
    throw new StepFailed("etcd is still full after compacting: raise --quota-backend-bytes, or delete objects");
  } finally {
    await call(first, "/kv/deleterange", { key: PROOF_KEY });
  }
}

export const etcdRepair = defineAction<{ etcd_repair: "nospace" }, Etcd>({
  name: "etcd_repair",
  input: z.strictObject({ etcd_repair: z.literal("nospace").describe("Frees space and lifts the NOSPACE alarm") }),
  needs: () => [],
  timeout: 15 * 60_000,
  describe: () => ({ summary: "compact etcd, defragment its members in turn, and lift the NOSPACE alarm" }),
  async inspect(_input, context) {
    const etcd = new Etcd(context);
    const status = await etcd.status();
    const reason = whyNotReady(status, "quorum", true);
    if (reason) throw new StepFailed(reason);
    if (fullOnes(status).length === 0) return { state: "right", note: "there is no NOSPACE alarm" };
    return { state: "change", change: {}, data: etcd };
  },
  apply: (_input, etcd, context) => context.exclusive("etcd", () => repair(etcd, context)),
});
