export interface Member {
  /** In hex, as etcdctl prints it. */
  id: string;
  /** Its peer URL, if it has never started. */
  name: string;
  peer_urls: string[];
  client_urls: string[];
  learner: boolean;
  /** It answered at all. */
  reachable: boolean;
  /** A voter that has a quorum and is caught up, or a learner that answers. */
  healthy: boolean;
  error?: string;
  version?: string;
  db_bytes?: number;
}

export interface EtcdStatus {
  members: Member[];
  voters: number;
  healthy_voters: number;
  has_quorum: boolean;
  /** The leader's name; empty if there is none. */
  leader: string;
  revision: number;
  alarms: { member: string; id: string; alarm: string }[];
}

export const quorumOf = (voters: number): number => Math.floor(voters / 2) + 1;

function describeDown(members: Member[]): string {
  const down = members.filter((member) => !member.healthy);
  // Without a quorum the members that still answer are victims, not the cause.
  const silent = down.filter((member) => !member.reachable);
  return (silent.length > 0 ? silent : down).map(({ name, error }) => `${name} is down (${error})`).join("; ");
}

export const describeLearners = ({ members }: EtcdStatus): string[] =>
  members
    .filter(({ learner }) => learner)
    .map(({ name, error }) => `${name} is still a learner${error ? ` (${error})` : ""}`);

const votersOf = ({ members }: EtcdStatus) => members.filter((member) => !member.learner);

function lostQuorum(status: EtcdStatus): string {
  return `etcd has no quorum, which takes ${quorumOf(status.voters)} of ${status.voters}: ${describeDown(votersOf(status))}`;
}

/** Why etcd is not ready; undefined if it is. */
export function whyNotReady(status: EtcdStatus, need: "quorum" | "all", ignoreAlarms = false): string | undefined {
  if (!status.has_quorum) return lostQuorum(status);
  if (status.alarms.length > 0 && !ignoreAlarms) {
    const alarms = status.alarms.map(({ alarm, member }) => `${alarm} on ${member}`).join(", ");
    return `etcd takes no writes: alarm ${alarms}`;
  }
  return need === "all" && status.healthy_voters < status.voters ? describeDown(votersOf(status)) : undefined;
}

/** Why stopping this member would cost the quorum; undefined if it would not. */
export function whyNotStop(status: EtcdStatus, member: Member): string | undefined {
  if (!status.has_quorum) return lostQuorum(status);
  if (member.learner || !member.healthy || status.healthy_voters - 1 >= quorumOf(status.voters)) return undefined;
  if (status.voters === 1) return `${member.name} is etcd's only member; allow the outage with quorum: unless-single`;
  const cause = describeDown(votersOf(status)) || `it has only ${status.voters} members`;
  return `stopping ${member.name} would cost etcd its quorum: ${cause}`;
}

/** Why removing this member is unsafe; undefined if it is safe. */
export function whyNotRemove(status: EtcdStatus, member: Member): string | undefined {
  if (!member.learner && status.voters === 1) return `${member.name} is etcd's last member`;
  if (!status.has_quorum) return lostQuorum(status);
  const rest = votersOf(status).filter(({ id }) => id !== member.id);
  if (rest.filter(({ healthy }) => healthy).length >= quorumOf(rest.length)) return undefined;
  return `removing ${member.name} would cost etcd its quorum: ${describeDown(rest)}`;
}

const normal = (url: string) => (URL.canParse(url) ? new URL(url).origin : url);

export function memberWithPeerUrl({ members }: EtcdStatus, urls: string[]): Member | undefined {
  const wanted = new Set(urls.map(normal));
  return members.find(({ peer_urls }) => peer_urls.some((url) => wanted.has(normal(url))));
}

/** The members that go by one of a host's names or addresses. */
export function membersKnownAs({ members }: EtcdStatus, names: string[]): Member[] {
  const hostOf = (url: string) => new URL(url).hostname.replace(/^\[|\]$/g, "");
  return members.filter(({ name, peer_urls }) => [name, ...peer_urls.map(hostOf)].some((each) => names.includes(each)));
}
