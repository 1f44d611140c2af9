import { isIP } from "node:net";
import { inSubnet } from "../net/subnet.ts";
import { holdsCluster, type Roles } from "./roles.ts";
import type { Survey } from "./survey.ts";

export interface Wanted {
  /** As host:port; empty if the user gave none. */
  endpoint: string;
  referenceNetwork: boolean;
  /** Of pods and of Services. */
  subnets: string[];
  /** Names of kubeadm's checks. */
  ignore: string[];
}

/** Seconds. Past this, leases and new certificates start to misbehave. */
const CLOCK_TOLERANCE = 30;
const CONTROL_PLANE_PORTS = [6443, 2379, 2380, 10250, 10257, 10259];
const WORKER_PORTS = [10250];
const NODE_NAME = /^(?=.{1,253}$)[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/;

const listed = (surveys: Survey[]) => surveys.map(({ name }) => name).join(", ");

function* faultsOfNewcomer(survey: Survey, { ignore, subnets }: Wanted): Generator<string> {
  const { facts, controlPlane, address } = survey;
  const checks = (name: string) => !ignore.some((each) => ["all", name.toLowerCase()].includes(each.toLowerCase()));
  if (!["amd64", "arm64"].includes(facts.arch)) yield `it is ${facts.arch}, and only amd64 and arm64 are supported`;
  if (survey.missingTools.length > 0) yield `it lacks ${survey.missingTools.join(", ").replace("-or-", " or ")}`;
  if (!NODE_NAME.test(survey.node)) yield `"${survey.node}" is no valid name for a Node; set its node_name`;
  if (!facts.ips.includes(address)) yield `it does not have the address "${address}"; set its node_ip`;
  if (!survey.swapFitsInMemory) yield "swap cannot be turned off, since what it holds does not fit in free memory";
  if (survey.runtime === "other" && survey.criDisabled && survey.criSocket.includes("containerd")) {
    yield 'its containerd has "cri" among the disabled_plugins of /etc/containerd/config.toml';
  }
  if (controlPlane && facts.cpus < 2 && checks("NumCPU")) yield "it has one CPU, and a control plane needs two";
  if (controlPlane && facts.memory_mb < 1700 && checks("Mem")) {
    yield `it has ${facts.memory_mb} MB of memory, and a control plane needs 1700`;
  }
  for (const subnet of subnets) {
    if (inSubnet(address, subnet)) yield `its address ${address} is inside the cluster's own subnet ${subnet}`;
  }
  if (holdsCluster(survey)) return;
  for (const port of controlPlane ? CONTROL_PLANE_PORTS : WORKER_PORTS) {
    if (survey.listening.includes(port) && checks(`Port-${port}`)) yield `port ${port} is in use`;
  }
}

function* faultsOfHost(survey: Survey, roles: Roles, wanted: Wanted): Generator<string> {
  const role = roles.of.get(survey);
  const { source } = roles;
  if (!survey.isRoot) return yield "commands do not run as root there; set ansible_become";
  if (survey.stage === "remnant") {
    yield "it has a control plane's files or etcd's data, but no /etc/kubernetes/kubelet.conf; `recover` or `reset` it";
  }
  if (["member", "founding"].includes(survey.stage) && survey.ca && source?.ca && survey.ca !== source.ca) {
    yield `it belongs to another cluster than ${source.name}: their certificate authorities differ`;
  }
  if (role === "member" && survey.controlPlane !== survey.runsApiServer) {
    const [is, listedAs] = survey.controlPlane ? ["worker", "control plane"] : ["control plane", "worker"];
    yield `it is a ${is}, and the inventory has it as a ${listedAs}; \`remove-node\` it first`;
  }
  if (role === "absent") return;
  if (role !== "member") yield* faultsOfNewcomer(survey, wanted);
  if (!wanted.referenceNetwork) return;
  if (survey.otherCniConfigs.length > 0) {
    yield `it has a pod network already (${survey.otherCniConfigs.join(", ")}); set pod_network to none, or remove that`;
  }
  if (source?.subnet && !inSubnet(survey.address, source.subnet)) {
    yield `${survey.address} is not on ${source.name}'s subnet, as the default pod network needs; give your own in cni`;
  }
}

/** The cluster's control planes tell the time; before there is one, most hosts do, and this machine breaks a tie. */
function* clockFaults(surveys: Survey[]): Generator<string> {
  const members = surveys.filter(({ controlPlane, stage }) => controlPlane && stage === "member");
  const offsets = (members.length > 0 ? members : surveys).map(({ clock }) => clock.offset);
  if (offsets.length % 2 === 0) offsets.push(0);
  const usual = offsets.sort((a, b) => a - b)[(offsets.length - 1) / 2] ?? 0;
  for (const { name, clock } of surveys) {
    const off = clock.offset - usual;
    if (Math.abs(off) <= CLOCK_TOLERANCE + clock.error) continue;
    yield `${name}: its clock is ${Math.round(Math.abs(off))} s ${off < 0 ? "behind" : "ahead of"} the other hosts'`;
  }
}

function* duplicates(surveys: Survey[], what: string, valueOf: (survey: Survey) => string): Generator<string> {
  const byValue = new Map<string, Survey[]>();
  for (const survey of surveys) {
    const alike = byValue.get(valueOf(survey)) ?? [];
    alike.push(survey);
    byValue.set(valueOf(survey), alike);
  }
  for (const [value, alike] of byValue) {
    if (value && alike.length > 1) yield `${listed(alike)}: they have the same ${what}, ${value}`;
  }
}

export function isSubnet(text: string): boolean {
  const [, address = "", prefix] = /^(.+)\/(\d{1,3})$/.exec(text) ?? [];
  return isIP(address) !== 0 && Number(prefix) <= (isIP(address) === 4 ? 32 : 128);
}

/** What stands in the way on the hosts that answered. */
export function* hostFaults(surveys: Survey[], roles: Roles, wanted: Wanted): Generator<string> {
  for (const survey of surveys) {
    for (const fault of faultsOfHost(survey, roles, wanted)) yield `${survey.name}: ${fault}`;
  }
  yield* clockFaults(surveys);
  yield* duplicates(surveys, "node name", ({ node }) => node);
  yield* duplicates(surveys, "machine id", ({ facts }) => facts.machine_id);
  yield* duplicates(surveys, "address", ({ address }) => address);
}

/** What stands in the way of the cluster as a whole. It takes an answer from every control plane. */
export function* clusterFaults(surveys: Survey[], roles: Roles, { endpoint }: Wanted): Generator<string> {
  const controlPlanes = surveys.filter(({ controlPlane }) => controlPlane);
  const newcomers = controlPlanes.filter((survey) => ["found", "join"].includes(roles.of.get(survey) ?? ""));
  if (controlPlanes.length === 0) return yield "the inventory has no host in the group control_plane";
  if (controlPlanes.length > 1 && newcomers.length > 0 && !endpoint) {
    yield "several control planes need control_plane_endpoint: a load balancer, a virtual IP or a DNS name";
  }
  if (!roles.source) {
    return yield roles.live
      ? `there is a cluster on ${listed(surveys.filter(holdsCluster))}, but no control plane of this run can speak for it`
      : "there is no cluster yet, and --limit leaves out every control plane";
  }
  if (roles.live && newcomers.length > 0 && !roles.source.hasCaKey) {
    yield `no control plane has /etc/kubernetes/pki/ca.key, so ${listed(newcomers)} cannot be given certificates`;
  }
}
