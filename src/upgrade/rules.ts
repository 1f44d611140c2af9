import { isDeepStrictEqual } from "node:util";
import { some } from "../readiness/fields.ts";
import { type Fields, fieldAt } from "./settings.ts";
import { compareTags, minorOf, parseVersion } from "./target.ts";

const CONFIG_VERSION = "kubeadm.k8s.io/v1beta4";
/** The first kubeadm whose `upgrade apply` has phases. */
const OLDEST_TARGET = "1.32.0";
const KUBELET_SKEW = 3;
/** The first release whose kubeadm chooses etcd 3.6. */
const ETCD_36_SINCE = "1.34.0";
/** Older members can bring removed members back to life in 3.6. */
const SAFE_ETCD_35 = "3.5.26";

/** Versions by the name of what runs them. */
export type Versions = Record<string, string>;

function those(versions: Versions, test: (version: string) => boolean): string {
  const found = Object.entries(versions).filter(([, version]) => test(version));
  return some(found.map(([name, version]) => `${name} (${version})`));
}

export function versionObjections(to: string, controlPlane: Versions, kubelets: Versions): string[] {
  const minor = minorOf(to);
  const newer = those({ ...controlPlane, ...kubelets }, (version) => compareTags(version, to) > 0);
  if (newer) return [`${to} would be a downgrade of ${newer}`];
  const behind = those(controlPlane, (version) => minorOf(version) < minor - 1);
  const next = Math.min(...Object.values(controlPlane).map(minorOf)) + 1;
  const stranded = those(kubelets, (version) => minorOf(version) < minor - KUBELET_SKEW);
  return [
    parseVersion(to).major !== 1 || compareTags(to, OLDEST_TARGET) < 0
      ? `the target must be a 1.x release from ${OLDEST_TARGET} on`
      : "",
    behind && `${to} would skip a minor version for ${behind}: upgrade to 1.${next} first`,
    stranded && `${to} is more than ${KUBELET_SKEW} minor versions ahead of ${stranded}: upgrade those first`,
  ].filter(Boolean);
}

/** What no rollout can change under a running cluster. */
const FIXED = [
  "networking.podSubnet",
  "networking.serviceSubnet",
  "networking.dnsDomain",
  "controlPlaneEndpoint",
  "certificatesDir",
  "encryptionAlgorithm",
  "etcd.local.dataDir",
];

export function settingsObjections(live: Fields, wanted: Fields): string[] {
  if (live.apiVersion !== CONFIG_VERSION) {
    return [`the cluster's kubeadm configuration is ${String(live.apiVersion)}; only ${CONFIG_VERSION} is supported`];
  }
  const valueAt = (fields: Fields, path: string) => JSON.stringify(fieldAt(fields, path))?.replace(/:6443"$/, '"');
  const changed = FIXED.filter((path) => valueAt(live, path) !== valueAt(wanted, path)).map(
    (path) => `${path} cannot change from ${valueAt(live, path) ?? "unset"} to ${valueAt(wanted, path) ?? "unset"}`,
  );
  const [was, is] = [live, wanted].map(({ etcd }) => Object.keys(etcd ?? {}));
  return isDeepStrictEqual(was, is) ? changed : [...changed, "etcd cannot change between local and external"];
}

/** The etcd that kubeadm will choose, as far as its minor version: enough to refuse before kubeadm is there. */
export const expectedEtcd = (to: string): string => (compareTags(to, ETCD_36_SINCE) >= 0 ? "3.6.0" : "3.5.0");

export function etcdObjection(members: Versions, tag: string): string | undefined {
  const minor = minorOf(tag);
  const far = those(members, (version) => minorOf(version) < minor - 1);
  if (far) return `etcd ${tag} would skip a minor version for ${far}`;
  const unsafe = minor === 6 && those(members, (version) => compareTags(version, SAFE_ETCD_35) < 0);
  if (!unsafe) return undefined;
  return (
    `etcd 3.6 needs every member on ${SAFE_ETCD_35} or later, unlike ${unsafe}: ` +
    `first run upgrade at the present version with --set etcd_image_tag=${SAFE_ETCD_35}-0`
  );
}

/** From an API server's metrics: what has been requested since it started, and is gone by the target. */
export function removedApisIn(metrics: string, to: string): string[] {
  return [...metrics.matchAll(/^apiserver_requested_deprecated_apis\{(.*)\} 1$/gm)].flatMap(([, text = ""]) => {
    const label = (name: string) => new RegExp(`(?:^|,)${name}="([^"]*)"`).exec(text)?.[1] ?? "";
    const release = label("removed_release");
    if (!release || minorOf(release) > minorOf(to)) return [];
    const api = [label("group"), label("version")].filter(Boolean).join("/");
    return [`${label("resource")} in ${api} (removed in ${release})`];
  });
}
