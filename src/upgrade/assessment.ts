import type { ReadContext } from "../action.ts";
import { unifiedDiff } from "../diff.ts";
import { Refused } from "../errors.ts";
import { type ControlPlaneHost, certificateNames, covers, readControlPlaneHost } from "./control-plane-host.ts";
import { describeEdit, differingPaths, handEdits, podFields } from "./pod-fields.ts";
import { MANIFESTS_DIR, type Manifests, nodeConfig, type Rendering, render, tagOf, withEtcdTag } from "./render.ts";
import { restartsWith } from "./restarts.ts";
import { etcdObjection } from "./rules.ts";
import { type Fields, fieldAt, namesAt, overlay, parseFields, readClusterSettings, type Stored } from "./settings.ts";
import { minorOf, type Target } from "./target.ts";

/** What one control-plane host needs to reach the target. */
export interface Assessment {
  host: ControlPlaneHost;
  settings: Stored;
  /** kubeadm's configuration for this host at the target. */
  config: string;
  /** The manifests that must change, as they will be. */
  next: Manifests;
  /** The target's own kubeadm rendered them. Until it is staged, another stands in. */
  exact: boolean;
  /** The API server's certificate must be made anew, for names that were added or removed. */
  reissue: boolean;
}

const fieldsOf = (manifests: Manifests, name: string) =>
  podFields(parseFields(manifests.get(name) ?? "", `${name}.yaml`));

export const differs = (a: Manifests, b: Manifests, name: string): boolean =>
  differingPaths(fieldsOf(a, name), fieldsOf(b, name)).length > 0;

export const imageOf = (manifests: Manifests, name: string): string =>
  fieldsOf(manifests, name).get(`spec.containers[${name}].image`) ?? "";

function proxiesOf({ manifests }: ControlPlaneHost, cluster: Fields): Record<string, string> {
  const declared = JSON.stringify(fieldAt(cluster, "apiServer.extraEnvs") ?? []);
  const pairs = [...fieldsOf(manifests, "kube-apiserver")].flatMap(([path, value]): [string, string][] => {
    const name = /\.env\[(\w+_proxy)\]\.value$/i.exec(path)?.[1];
    return name && !declared.includes(`"${name}"`) ? [[name, value]] : [];
  });
  return Object.fromEntries(pairs);
}

function renderingOf(host: ControlPlaneHost, to: Target, cluster: Fields, version: string, kubeadm: string): Rendering {
  return {
    kubeadm,
    config: nodeConfig(cluster, version, host),
    patchesDir: to.patches_dir,
    patches: to.patches,
    proxies: proxiesOf(host, cluster),
    localEtcd: host.manifests.has("etcd") && fieldAt(cluster, "etcd.local") !== undefined,
  };
}

/** Explains the live manifests by ever more renderings, and refuses if something is left that none of them has. */
async function refuseEdits(
  context: ReadContext,
  host: ControlPlaneHost,
  to: Target,
  settings: Stored,
  next: Manifests,
) {
  const present = [...host.kubeadms]
    .filter(([version]) => Math.abs(minorOf(to.version) - minorOf(version)) <= 1)
    .sort(([a], [b]) => Number(a === to.version) - Number(b === to.version))
    .map(([version, path]) => ({ ...renderingOf(host, to, settings.live, version, path), patches: {} }));
  const renderings = [next];
  const left = () =>
    [...next.keys()].flatMap((name) => {
      const [live, ...others] = [host.manifests, ...renderings].map((manifests) => fieldsOf(manifests, name));
      if (!live || live.size === 0) return [];
      return handEdits(live, others).map((path) => `${name}.yaml: ${describeEdit(path, live, others[0])}`);
    });
  // A patch that is new on the host is no hand edit.
  for (const rendering of [...present, ...present.map((each) => ({ ...each, patchesDir: "" }))]) {
    if (left().length === 0) return;
    renderings.push(await render(context.shell, rendering, context.signal));
  }
  if (left().length === 0) return;
  throw new Refused(
    [
      `these hand edits in ${MANIFESTS_DIR} on ${context.shell.host.name} would be lost:`,
      ...left().map((edit) => `  ${edit}`),
      "Put them in kubeadm_config or kubeadm_patches, or give them up with --set discard_edits=true.",
    ].join("\n"),
  );
}

function planCertificate({ certificate }: ControlPlaneHost, { live, wanted }: Stored) {
  const [was, is] = [namesAt(live, "apiServer.certSANs"), namesAt(wanted, "apiServer.certSANs")];
  const dropped = was.filter((name) => !is.includes(name));
  const reissue = is.some((name) => !covers(certificate, name)) || dropped.some((name) => covers(certificate, name));
  // Names that were added by hand stay.
  const certSANs = certificateNames(certificate).filter((name) => !dropped.includes(name));
  return { reissue, cluster: reissue ? overlay(wanted, { apiServer: { certSANs } }) : wanted };
}

export async function assess(context: ReadContext, to: Target): Promise<Assessment> {
  const { shell, signal } = context;
  const [host, settings] = await Promise.all([readControlPlaneHost(context), readClusterSettings(context, to)]);
  const exact = host.kubeadms.has(to.version);
  const running = host.layout.components["kube-apiserver"]?.version ?? to.version;
  const standIn = [...host.kubeadms].find(([version]) => minorOf(version) === minorOf(running));
  const kubeadm = host.kubeadms.get(to.version) ?? standIn?.[1];
  if (!kubeadm) throw new Refused(`${shell.host.name} has no kubeadm of ${running} or ${to.version}`);

  const { reissue, cluster } = planCertificate(host, settings);
  if (reissue && !host.canSign) throw new Refused(`${shell.host.name} has no ca.key to sign new certificate names`);
  const rendering = renderingOf(host, to, cluster, to.version, kubeadm);
  const rendered = await render(shell, rendering, signal);
  const etcd = rendered.get("etcd");
  const runningEtcd = tagOf(imageOf(host.before.has("etcd") ? host.before : host.manifests, "etcd"));
  if (etcd && runningEtcd) {
    rendered.set("etcd", withEtcdTag(etcd, imageOf(rendered, "etcd"), to.etcd_image_tag, runningEtcd));
    const objection = etcdObjection({ [host.node]: runningEtcd }, tagOf(imageOf(rendered, "etcd")) || runningEtcd);
    if (objection) throw new Refused(objection);
  }
  // What a swap that has not ended wrote is no edit, and what it set aside has been checked.
  if (!to.discard_edits && host.before.size === 0) await refuseEdits(context, host, to, settings, rendered);

  const mustChange = (name: string) =>
    differs(host.manifests, rendered, name) || (host.before.has(name) && differs(host.before, rendered, name));
  const next = new Map([...rendered].filter(([name]) => mustChange(name)));
  return { host, settings, config: rendering.config, next, exact, reissue };
}

/** The components that the swap restarts, in the order in which they start. */
export function restartsOf({ host, next, reissue }: Assessment): string[] {
  const api = reissue || host.before.size > 0 ? ["kube-apiserver"] : [];
  return restartsWith([...next.keys(), ...api], [...host.manifests.keys()]);
}

export async function diffOf({ host, next }: Assessment): Promise<string> {
  const diffs = [...next].map(([name, text]) =>
    unifiedDiff(`${MANIFESTS_DIR}/${name}.yaml`, host.manifests.get(name), text),
  );
  return (await Promise.all(diffs)).join("");
}
