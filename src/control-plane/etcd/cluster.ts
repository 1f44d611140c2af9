import type { ReadContext } from "../../action.ts";
import { abortable, scoped, within } from "../../async.ts";
import { messageOf, StepFailed } from "../../errors.ts";
import type { Host } from "../../inventory/types.ts";
import { readLayout } from "../layout.ts";
import { EtcdClient, readCredentials } from "./client.ts";
import { type EtcdStatus, type Member, quorumOf } from "./status.ts";

// The gateway sends 64-bit numbers as text, and leaves out zero values.
interface ListedMember {
  ID: string;
  name?: string;
  peerURLs?: string[];
  clientURLs?: string[];
  isLearner?: boolean;
}

interface MemberStatus {
  header: { revision?: string; member_id?: string };
  version: string;
  dbSize?: string;
  leader?: string;
}

interface Access {
  client: EtcdClient;
  endpoints: string[];
}

export type EtcdContext = Pick<ReadContext, "inventory" | "shellOn" | "signal">;

/** For the first host to answer. */
const HOST_TIME = 15_000;

const toHex = (id: string) => BigInt(id).toString(16);
export const toDecimal = (hex: string): string => BigInt(`0x${hex}`).toString();

/** The cluster's etcd, asked through whichever of its hosts answers first. Keep one for as long as you poll. */
export class Etcd {
  readonly #context: EtcdContext;
  readonly #access = new Map<Host, Promise<Access>>();
  #client?: EtcdClient;

  constructor(context: EtcdContext) {
    this.#context = context;
  }

  /** The client that the last `status` used. */
  get client(): EtcdClient {
    if (!this.#client) throw new Error("ask for etcd's status first");
    return this.#client;
  }

  /** Throws a StepFailed "unreachable" if no member answers. */
  async status(): Promise<EtcdStatus> {
    const { signal } = this.#context;
    const { client, listed } = await this.#listMembers();
    this.#client = client;
    const surveys = await Promise.all(listed.map((member) => survey(client, member, signal)));
    signal.throwIfAborted();
    const members = surveys.map(({ member }) => member).sort((a, b) => a.name.localeCompare(b.name));
    const voters = members.filter(({ learner }) => !learner);
    const healthy = voters.filter((member) => member.healthy);
    const nameOf = (id = "0") => members.find((member) => member.id === toHex(id))?.name;
    const [endpoint] = healthy[0]?.client_urls ?? [];
    const { alarms = [] } = endpoint
      ? await client.call<{ alarms?: { memberID?: string; alarm: string }[] }>(
          endpoint,
          "/maintenance/alarm",
          {},
          signal,
        )
      : {};
    return {
      members,
      voters: voters.length,
      healthy_voters: healthy.length,
      has_quorum: healthy.length >= quorumOf(voters.length),
      leader: nameOf(surveys.find(({ member }) => member.healthy)?.status?.leader) ?? "",
      revision: Math.max(...surveys.map(({ status }) => Number(status?.header.revision ?? 0))),
      alarms: alarms.map(({ memberID = "0", alarm }) => ({
        member: nameOf(memberID) ?? toHex(memberID),
        id: toHex(memberID),
        alarm,
      })),
    };
  }

  async #listMembers(): Promise<{ client: EtcdClient; listed: ListedMember[] }> {
    const { inventory, signal } = this.#context;
    const hosts = [...new Set(["control_plane", "etcd"].flatMap((group) => inventory.groups.get(group) ?? []))];
    if (hosts.length === 0) throw new StepFailed("etcd is reached through its hosts, and the inventory has none");
    const faults = new Set<string>();
    const noted = (error: unknown) => {
      faults.add(messageOf(error));
      throw error;
    };

    const through = async (host: Host, race: AbortSignal) => {
      const { client, endpoints } = await this.#accessFrom(host).catch(noted);
      const lists = endpoints.map((endpoint) => listAt(client, endpoint, race).catch(noted));
      const listed = await Promise.any(lists).catch((error: unknown) => {
        // Its certificate may be renewed before the next try.
        if (!race.aborted) this.#access.delete(host);
        throw error;
      });
      return { client, listed };
    };
    try {
      const first = (race: AbortSignal) => abortable(Promise.any(hosts.map((host) => through(host, race))), race);
      return await within(HOST_TIME, (limited) => scoped(limited, first), signal);
    } catch {
      signal.throwIfAborted();
      throw new StepFailed(`no etcd member answers: ${[...faults].join("; ")}`, { reason: "unreachable" });
    }
  }

  #accessFrom(host: Host): Promise<Access> {
    const known = this.#access.get(host);
    if (known) return known;
    const access = this.#readAccess(host);
    this.#access.set(host, access);
    access.catch(() => this.#access.delete(host));
    return access;
  }

  async #readAccess(host: Host): Promise<Access> {
    const { signal } = this.#context;
    const shell = this.#context.shellOn(host);
    const { etcd } = await readLayout(shell, signal);
    if (etcd.endpoints.length === 0) throw new StepFailed(`${host.name} runs neither etcd nor an API server`);
    return { client: new EtcdClient(shell, await readCredentials(shell, etcd, signal)), endpoints: etcd.endpoints };
  }
}

/** A member with no quorum gives its own list, and late, so that an agreed list from another wins the race. */
async function listAt(client: EtcdClient, endpoint: string, signal: AbortSignal): Promise<ListedMember[]> {
  const list = (linearizable: boolean) =>
    client.call<{ members: ListedMember[] }>(endpoint, "/cluster/member/list", { linearizable }, signal);
  return (await list(true).catch(() => list(false))).members;
}

async function survey(client: EtcdClient, listed: ListedMember, signal: AbortSignal) {
  const member: Member = {
    id: toHex(listed.ID),
    name: listed.name || (listed.peerURLs?.[0] ?? toHex(listed.ID)),
    peer_urls: listed.peerURLs ?? [],
    client_urls: listed.clientURLs ?? [],
    learner: listed.isLearner ?? false,
    reachable: false,
    healthy: false,
  };
  const [endpoint] = member.client_urls;
  if (!endpoint) return { member: { ...member, error: "it was added but has never started" } };
  const [asked, read] = await Promise.allSettled([
    client.call<MemberStatus>(endpoint, "/maintenance/status", {}, signal),
    member.learner ? undefined : client.proveCaughtUp(endpoint, signal),
  ]);
  if (asked.status === "rejected") return { member: { ...member, error: messageOf(asked.reason) } };
  const status = asked.value;
  if (status.header.member_id !== listed.ID) {
    return { member: { ...member, error: `another member answers at ${endpoint}` } };
  }
  const error = read.status === "rejected" ? `it cannot serve a read: ${messageOf(read.reason)}` : undefined;
  const facts = { version: status.version, db_bytes: Number(status.dbSize ?? 0) };
  return { member: { ...member, ...facts, reachable: true, healthy: !error, error }, status };
}
