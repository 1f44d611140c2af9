import type { ApplyContext, ReadContext } from "../../action.ts";
import { abortable, within } from "../../async.ts";
import { messageOf, Refused, StepFailed } from "../../errors.ts";
import type { Host } from "../../inventory/types.ts";
import { isUnreachable, pending, poll } from "../../poll.ts";
import { readLayout } from "../layout.ts";
import type { Layout, QuorumPolicy } from "../types.ts";
import { Etcd } from "./cluster.ts";
import { type EtcdStatus, type Member, membersKnownAs, memberWithPeerUrl, whyNotStop } from "./status.ts";

/** Long enough for an election, so that one does not end a rollout. */
const SECOND_THOUGHTS = 3000;

/** Finds the member in a status; undefined if there is none. */
export type MemberFinder = (status: EtcdStatus) => Member | undefined;

const memberIn =
  (layout: Layout): MemberFinder =>
  (status) =>
    memberWithPeerUrl(status, layout.etcd.peer_urls) ?? status.members.find(({ name }) => name === layout.etcd.name);

/** A host's member, by the host's own settings, or if it is down or wiped, by its name and address. */
export async function memberOfHost(context: ReadContext, name: string): Promise<MemberFinder> {
  const host = context.inventory.hosts.get(name);
  if (!host) throw new StepFailed(`the inventory has no host ${name}`);
  const read = (signal: AbortSignal) => abortable(readLayout(context.shellOn(host), signal), signal);
  const layout = await within(SECOND_THOUGHTS, read, context.signal).catch((error: unknown) => {
    context.signal.throwIfAborted();
    if (isUnreachable(error) || (error instanceof StepFailed && error.detail.reason === "timeout")) return undefined;
    throw error;
  });
  if (layout && layout.etcd.runs_as !== "none") return memberIn(layout);
  return (status) => {
    const [member, other] = membersKnownAs(status, namesOf(host));
    if (other) throw new Refused(`both ${member?.name} and ${other.name} could be the etcd member of ${name}`);
    // Guessing "no member" for a host that cannot be asked would let a live one be stopped unchecked.
    if (!member && !layout && status.members.some((each) => !isInInventory(context, status, each))) {
      throw new Refused(`${name} cannot be asked, and no etcd member has its name or address`);
    }
    return member;
  };
}

function namesOf({ name, address, vars }: Host): string[] {
  const given = [vars.node_name, vars.ip, vars.access_ip, vars.etcd_member_name];
  return [name, address, ...given.filter((value) => typeof value === "string")];
}

function isInInventory({ inventory }: ReadContext, status: EtcdStatus, member: Member): boolean {
  return membersKnownAs(status, [...inventory.hosts.values()].flatMap(namesOf)).includes(member);
}

async function objection(etcd: Etcd, find: MemberFinder, policy: QuorumPolicy): Promise<string | undefined> {
  try {
    const status = await etcd.status();
    const member = find(status);
    if (!member || (policy === "unless-single" && status.voters === 1)) return undefined;
    return whyNotStop(status, member);
  } catch (error) {
    if (isUnreachable(error)) return messageOf(error);
    throw error;
  }
}

/** Throws Refused if stopping the member would cost etcd its quorum. */
export async function requireMayStop(context: ReadContext, find: MemberFinder, policy: QuorumPolicy): Promise<void> {
  if (policy === "ignore") return;
  const etcd = new Etcd(context);
  const patience = Date.now() + (context.planning ? 0 : SECOND_THOUGHTS);
  await poll(
    async () => {
      const reason = await objection(etcd, find, policy);
      if (reason && Date.now() >= patience) throw new Refused(reason);
      return reason && pending(reason);
    },
    { what: "etcd to spare a member", signal: context.signal, interval: 500 },
  );
}

/** For a plan. A run asks only once it holds the mutex, since another host may be restarting until then. */
export async function quorumBlockers(context: ReadContext, layout: Layout, policy: QuorumPolicy): Promise<string[]> {
  if (!context.planning || policy === "ignore" || layout.etcd.runs_as === "none") return [];
  const reason = await objection(new Etcd(context), memberIn(layout), policy);
  return reason ? [reason] : [];
}

/** Runs work that stops this host's member and ends when it is healthy again: alone, and only if the quorum allows. */
export function guardingEtcd<T>(
  context: ApplyContext,
  layout: Layout,
  policy: QuorumPolicy,
  work: () => Promise<T>,
): Promise<T> {
  if (policy === "ignore" || layout.etcd.runs_as === "none") return work();
  return context.exclusive("etcd", async () => {
    await requireMayStop(context, memberIn(layout), policy);
    return work();
  });
}
