import type { KubeObject } from "../../kube/object.ts";
import { oneLine, some } from "../../readiness/fields.ts";
import { NODES } from "../../readiness/kinds.ts";
import { inTurn } from "../commands.ts";
import type { Cause, Lead, Story } from "../lead.ts";
import type { Scene } from "../scene.ts";
import { certificateFault } from "./certificates.ts";
import { diskFault } from "./disk.ts";
import { apiServerFault, etcdFault, quorumFault } from "./etcd.ts";
import { type HostFault, HostState } from "./probe.ts";
import { kubeletFault, runtimeFault } from "./services.ts";

interface Found {
  host: string;
  hostname?: string;
  fault: HostFault;
}

/** A full disk or an expired certificate stops the services, and each service stops the next. */
function faultsOf(host: HostState): HostFault[] {
  const basics = [diskFault(host), certificateFault(host)].flatMap((fault) => fault ?? []);
  const service = runtimeFault(host) ?? kubeletFault(host) ?? etcdFault(host);
  return basics.length > 0 ? basics : service ? [service] : [];
}

function examine(scene: Scene): Found[] {
  const probes = Object.entries(scene.evidence.hosts ?? {});
  const hosts = probes.flatMap(([name, probe]) => ("output" in probe ? [new HostState(name, probe.output)] : []));
  const over = (find: (host: HostState) => HostFault[] | HostFault | undefined) =>
    hosts.flatMap((host) =>
      [find(host) ?? []].flat().map((fault) => ({ host: host.name, hostname: host.lines("hostname")[0], fault })),
    );
  const unreachable = probes.flatMap(([host, probe]) =>
    "error" in probe
      ? [
          {
            host,
            fault: {
              cause: "host-unreachable",
              what: "SSH gets no answer, or is refused",
              evidence: [oneLine(probe.error)],
            },
          },
        ]
      : [],
  );
  const own = [...over(faultsOf), ...unreachable];
  // One member's fault leaves the others without quorum, and no quorum stops every API server.
  const members = new Set(
    hosts.filter((host) => host.has("kube-apiserver.yaml") || host.has("etcd.yaml")).map(({ name }) => name),
  );
  if (own.some(({ host }) => members.has(host))) return own;
  const quorum = over(quorumFault);
  return [...own, ...(quorum.length > 0 ? quorum : over(apiServerFault))];
}

function brokenNode({ host, hostname }: Found, scene: Scene): KubeObject[] {
  const node = [hostname ?? host, host].flatMap((name) => scene.find(NODES, undefined, name.toLowerCase()) ?? [])[0];
  return node && !scene.isReady(node) ? [node] : [];
}

/** The API is silent, and no host shows a fault. */
function withoutApi(chain: string[], scene: Scene): Lead {
  const probes = Object.entries(scene.evidence.hosts ?? {});
  const lead = (cause: string, story: Story) => ({ cause, key: "", subjects: [], root: true, tell: () => story });
  const isBlank = ([name, probe]: (typeof probes)[number]) =>
    "output" in probe && new HostState(name, probe.output).lines("files").length === 0;
  if (probes.length > 0 && probes.every(isBlank)) {
    return lead("no-cluster", {
      summary: `No cluster is installed on ${some(probes.map(([name]) => name))}.`,
      chain,
      evidence: [
        "With control planes in the inventory, the credentials come from those hosts, and not from KUBECONFIG.",
      ],
      fix: "keelhaul run install",
    });
  }
  const hint =
    probes.length > 0
      ? "The hosts show no fault: check the load balancer, the address and the credentials."
      : "With an inventory, `keelhaul diagnose` looks at the hosts over SSH.";
  return lead("api-unreachable", { summary: "The API server cannot be asked.", chain, evidence: [hint] });
}

export const hostCauses: Cause = (scene) => {
  const { apiError } = scene.evidence;
  const symptom = apiError ? [`the API does not answer: ${oneLine(apiError)}`] : [];
  const groups = new Map<string, Found[]>();
  for (const found of examine(scene)) {
    const group = groups.get(found.fault.what) ?? [];
    groups.set(found.fault.what, group);
    group.push(found);
  }
  const claimed = new Set<KubeObject>();
  const leads = [...groups].flatMap(([what, group]): Lead[] => {
    const [first] = group;
    if (!first) return [];
    const where = some(
      group.map(({ host }) => host),
      5,
    );
    const { cause, evidence } = first.fault;
    // A second fault of one host has no node left to claim, and is told all the same.
    const subjects = group
      .flatMap((found) => brokenNode(found, scene))
      .filter((node) => !claimed.has(node) && claimed.add(node));
    const story = {
      summary: `On ${where}, ${what}.`,
      chain: [...symptom, `on ${where}, ${what}`],
      evidence: evidence.map((line) => `${first.host}: ${line}`),
      fix: inTurn(group.flatMap(({ fault }) => fault.fix ?? [])),
    };
    return [{ cause, key: what, subjects, root: true, clusterWide: true, tell: () => story }];
  });
  return apiError && leads.length === 0 ? [withoutApi(symptom, scene)] : leads;
};
