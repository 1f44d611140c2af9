import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { Etcd } from "../../control-plane/etcd/cluster.ts";
import { whyNotReady } from "../../control-plane/etcd/status.ts";
import { checkComponents } from "../../control-plane/health.ts";
import { Refused } from "../../errors.ts";
import type { HostReader } from "../../host/types.ts";
import { Api } from "../../kube/api.ts";
import type { KubeObject } from "../../kube/object.ts";
import { some } from "../../readiness/fields.ts";
import { NODES } from "../../readiness/kinds.ts";
import { isControlPlane } from "../../readiness/nodes.ts";
import { askOwnApi, controlPlaneShells } from "../../upgrade/api-servers.ts";
import { kubeletVersionOf } from "../../upgrade/kubelet-host.ts";
import {
  etcdObjection,
  expectedEtcd,
  removedApisIn,
  settingsObjections,
  versionObjections,
} from "../../upgrade/rules.ts";
import { fieldAt, readClusterSettings } from "../../upgrade/settings.ts";
import { minorOf, plainVersion, target } from "../../upgrade/target.ts";
import { read } from "../control-plane/shared.ts";

const input = z.strictObject({
  cluster_check: target,
  allow_removed_apis: z.boolean().default(false).describe("Goes on although APIs that the target removes are in use"),
});

async function lookAt(context: ReadContext, shell: HostReader) {
  const { signal } = context;
  const { layout, faults } = await checkComponents({ shell, signal, progress: () => {} }, "all");
  const version = layout.components["kube-apiserver"]?.version;
  if (layout.kind === "openshift3" || !version) {
    throw new Refused(`${shell.host.name} has no kubeadm control plane whose image names its version`);
  }
  return { name: shell.host.name, node: await context.nodeOf(shell.host), shell, layout, faults, version };
}

type Server = Awaited<ReturnType<typeof lookAt>>;

async function removedApis(context: ReadContext, servers: Server[], to: string): Promise<string[]> {
  const older = servers.filter(({ version }) => minorOf(version) < minorOf(to));
  const metrics = await Promise.all(
    older.map(({ shell, layout }) => askOwnApi(shell, layout, "/metrics", context.signal)),
  );
  const used = [...new Set(metrics.flatMap((text) => removedApisIn(text, to)))];
  const hint = "move their clients, and then --set allow_removed_apis=true";
  return used.length > 0 ? [`${to} removes APIs that are in use: ${used.join(", ")}; ${hint}`] : [];
}

function unlisted(nodes: KubeObject[], servers: Server[]): string[] {
  const names = nodes
    .filter(isControlPlane)
    .map(({ metadata }) => metadata.name)
    .filter((name) => !servers.some(({ node }) => node === name));
  return names.length > 0 ? [`the inventory's control_plane lacks ${some(names)}`] : [];
}

function refuse(objections: (string | undefined)[]): void {
  const text = objections.filter(Boolean).join("\n");
  if (text) throw new Refused(text);
}

export const clusterCheck = defineAction<z.infer<typeof input>>({
  name: "cluster_check",
  input,
  needs: () => ["cluster"],
  timeout: 120_000,
  describe: ({ cluster_check: to }) => ({ summary: `check that the cluster can go to ${to.version}` }),
  async inspect({ cluster_check: to, allow_removed_apis }, context) {
    const shells = controlPlaneShells(context);
    if (shells.length === 0) throw new Refused("the inventory has no control-plane host");
    const etcd = await new Etcd(context).status();
    const unwell = whyNotReady(etcd, "all");
    refuse([unwell && `etcd is not healthy: ${unwell}`]);
    const servers = await Promise.all(shells.map((shell) => lookAt(context, shell)));
    refuse(servers.flatMap(({ name, faults }) => faults.map((fault) => `on ${name}, ${fault}`)));

    const [{ live, wanted }, nodes] = await Promise.all([
      readClusterSettings(context, to),
      new Api(context).list(NODES),
    ]);
    const recorded = plainVersion(String(live.kubernetesVersion));
    const apiServers = Object.fromEntries(servers.map(({ name, version }) => [`the API server on ${name}`, version]));
    const kubelets = Object.fromEntries(
      nodes.map((node) => [`the kubelet on ${node.metadata.name}`, kubeletVersionOf(node)]),
    );
    refuse([
      ...versionObjections(to.version, { ...apiServers, "kubeadm's record": recorded }, kubelets),
      ...settingsObjections(live, wanted),
      ...unlisted(nodes, servers),
    ]);

    const members = Object.fromEntries(etcd.members.flatMap(({ name, version }) => (version ? [[name, version]] : [])));
    const pinned = fieldAt(wanted, "etcd.local.imageTag");
    const tag = to.etcd_image_tag || (typeof pinned === "string" ? pinned : expectedEtcd(to.version));
    refuse([
      fieldAt(wanted, "etcd.local") ? etcdObjection(members, tag) : undefined,
      ...(allow_removed_apis ? [] : await removedApis(context, servers, to.version)),
    ]);
    return read({
      layout: servers[0]?.layout.kind,
      recorded,
      api_servers: Object.fromEntries(servers.map(({ name, version }) => [name, version])),
      old_nodes: nodes.filter((node) => kubeletVersionOf(node) !== to.version).map(({ metadata }) => metadata.name),
      image_repository: wanted.imageRepository,
      dns: fieldAt(wanted, "dns.disabled") !== true,
      proxy: fieldAt(wanted, "proxy.disabled") !== true,
    });
  },
});
