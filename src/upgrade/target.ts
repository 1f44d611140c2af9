import coerce from "semver/functions/coerce.js";
import { z } from "zod";
import { StepFailed } from "../errors.ts";

const fields = z.record(z.string(), z.unknown()).default({});

export const target = z
  .strictObject({
    version: z.string().regex(/^\d+\.\d+\.\d+$/, "expected a release such as 1.34.3"),
    cluster: fields.describe("Laid over the cluster's ClusterConfiguration"),
    kubelet: fields.describe("Laid over each node's KubeletConfiguration"),
    kube_proxy: fields.describe("Laid over the KubeProxyConfiguration"),
    patches: z
      .record(z.string().regex(/^\w[\w.+-]*$/), z.string())
      .default({})
      .describe("kubeadm patches by file name, laid over those on the host"),
    patches_dir: z.string().startsWith("/").default("/etc/kubernetes/patches"),
    etcd_image_tag: z.string().default("").describe("In place of the one that kubeadm would choose"),
    discard_edits: z.boolean().default(false).describe("Goes on although hand edits of manifests are lost"),
  })
  .describe("The version and settings to reach");

export type Target = z.infer<typeof target>;

/** On each host: a folder of staged programs for each version, and what a swap under way has set aside. */
export const WORK_DIR = "/var/lib/keelhaul/upgrade";

/** Shell: sudo's PATH may lack the places where Kubernetes programs are put by hand. */
export const FULL_PATH = "PATH=$PATH:/usr/local/bin:/opt/bin";

/** Shell: from here on `kubeadm` is the staged one of $VERSION, if there is one. */
export const STAGED_FIRST = `${FULL_PATH}; PATH=${WORK_DIR}/$VERSION:$PATH`;

export function parseVersion(text: string) {
  const version = coerce(text);
  if (!version) throw new StepFailed(`${JSON.stringify(text)} is not a version`);
  return version;
}

export const plainVersion = (text: string): string => parseVersion(text).version;
export const minorOf = (text: string): number => parseVersion(text).minor;

/** By every number in them, so that etcd's 3.5.16-1 is newer than 3.5.16-0. */
export const compareTags = (a: string, b: string): number =>
  a.replace(/^v/, "").localeCompare(b.replace(/^v/, ""), "en", { numeric: true });
