import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { StepFailed } from "../../errors.ts";
import { endpointFault } from "../../install/endpoint.ts";
import { clusterFaults, hostFaults, isSubnet, type Wanted } from "../../install/faults.ts";
import { assignRoles, peerUrl, type Role, type Roles } from "../../install/roles.ts";
import { type Survey, surveyHost } from "../../install/survey.ts";
import type { Host } from "../../inventory/index.ts";
import { hostPort } from "../../net/subnet.ts";

const API_PORT = 6443;
const ENDPOINT = /^(|(\[[\da-f:.]+\]|[a-z\d.-]+)(:\d{1,5})?)$/i;

const input = z.strictObject({
  preflight: z.strictObject({
    endpoint: z
      .string()
      .regex(ENDPOINT, "expected the control plane's endpoint as host:port, with an IPv6 address in brackets")
      .default(""),
    subnets: z.array(z.string().trim().refine(isSubnet, "expected a subnet such as 10.244.0.0/16")).default([]),
    reference_network: z.boolean().default(false).describe("The hosts must suit the default pod network"),
    etcd_dir: z.string().default("/var/lib/etcd"),
    ignore: z.array(z.string()).default([]).describe("Names of kubeadm's checks to leave out"),
  }),
});

type Input = z.infer<typeof input>["preflight"];

/** Every control plane is asked whatever `--limit` says, since any of them may hold the cluster. */
async function surveyAll({ etcd_dir: etcdDir }: Input, context: ReadContext) {
  const { groups } = context.inventory;
  const controlPlanes = new Set(groups.get("control_plane"));
  const workers = (groups.get("workers") ?? []).filter((host) => context.isInLimit(host));
  const silent: string[] = [];
  const asked = [...controlPlanes, ...workers].map(async (host): Promise<[Survey, Host][]> => {
    try {
      return [[await surveyHost(host, { controlPlane: controlPlanes.has(host), etcdDir }, context), host]];
    } catch (error) {
      if (!(error instanceof StepFailed) || context.signal.aborted) throw error;
      silent.push(`${host.name}: ${error.message}`);
      return [];
    }
  });
  return { hosts: new Map((await Promise.all(asked)).flat()), silent: silent.sort() };
}

async function endpointFaults(hosts: Map<Survey, Host>, roles: Roles, endpoint: string, context: ReadContext) {
  const expected = roles.source?.stage === "member" ? "cluster" : roles.live ? "either" : "nothing";
  const newcomers = [...hosts].filter(([survey]) => ["found", "join"].includes(roles.of.get(survey) ?? ""));
  const asked = newcomers.map(async ([survey, host]) => {
    const asks = expected === "cluster" || survey === roles.source;
    const fault = await endpointFault(context.shellOn(host), endpoint, asks ? expected : "either", context);
    return fault ? [`${survey.name}: ${fault}`] : [];
  });
  return (await Promise.all(asked)).flat();
}

function outputsOf(surveys: Survey[], roles: Roles, endpoint: string) {
  const having = (...wanted: Role[]) => surveys.filter((survey) => wanted.includes(roles.of.get(survey) ?? "absent"));
  const nodes = (list: Survey[]) => list.map(({ node }) => node);
  const controlPlanes = (list: Survey[]) => list.filter(({ controlPlane }) => controlPlane);
  const hostOutputs = (survey: Survey) => ({
    role: roles.of.get(survey),
    node: survey.node,
    address: survey.address,
    peer_url: peerUrl(survey),
    mtu: survey.mtu,
    ours: survey.ours,
    runtime: survey.runtime,
    cri_socket: survey.criSocket,
    pause_image: survey.pauseImage,
    has_cni_plugins: survey.hasCniPlugins,
  });
  return {
    hosts: Object.fromEntries(surveys.map((survey) => [survey.name, hostOutputs(survey)])),
    source: roles.source?.name,
    endpoint,
    exists: roles.source?.stage === "member",
    founders: having("found").map(({ name }) => name),
    founding_with: roles.foundingWith,
    joiners: having("join").map(({ name }) => name),
    nodes: nodes(having("member", "found", "join")),
    member_nodes: nodes(having("member")),
    first_control_plane_nodes: nodes(controlPlanes(having("member", "found"))),
    control_plane_nodes: nodes(controlPlanes(having("member", "found", "join"))),
  };
}

export const preflight = defineAction({
  name: "preflight",
  input,
  needs: () => [],
  describe: () => ({ summary: "check every host, and see which found the cluster and which join it" }),
  async inspect({ preflight: given }, context) {
    const { subnets, ignore, reference_network: referenceNetwork } = given;
    const endpoint = given.endpoint.replace(/(?<!:\d+)(?<=.)$/, `:${API_PORT}`);
    const wanted: Wanted = { endpoint, subnets, ignore, referenceNetwork };
    const { hosts, silent } = await surveyAll(given, context);
    const surveys = [...hosts.keys()];
    const chosen = new Set([...hosts].flatMap(([survey, host]) => (context.isInLimit(host) ? [survey] : [])));
    const roles = assignRoles(surveys, (survey) => chosen.has(survey));
    const faults = [...silent, ...hostFaults(surveys, roles, wanted)];
    // What a silent host holds is not known, so nothing is concluded from the others' being blank.
    if (silent.length === 0) faults.push(...clusterFaults(surveys, roles, wanted));
    if (silent.length === 0 && endpoint) faults.push(...(await endpointFaults(hosts, roles, endpoint, context)));
    if (faults.length > 0) throw new StepFailed(faults.join("\n"), { reason: "assertion" });

    const outputs = outputsOf(surveys, roles, endpoint || hostPort(roles.source?.address ?? "", API_PORT));
    const note = `${outputs.member_nodes.length} in the cluster, ${outputs.founders.length} to found it, ${outputs.joiners.length} to join`;
    return { state: "right", note, result: { outputs } };
  },
});
