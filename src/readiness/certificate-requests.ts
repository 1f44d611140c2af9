import type { KubeObject } from "../kube/object.ts";
import { specOf } from "./fields.ts";

export interface RequestSpec {
  signerName: string;
  username: string;
  groups: string[];
  usages: string[];
  request: string;
}

export const NODE_USER = "system:node:";
const SIGNERS = { client: "kubernetes.io/kube-apiserver-client-kubelet", serving: "kubernetes.io/kubelet-serving" };
const OPENSHIFT_BOOTSTRAPPERS = [
  "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper",
  "system:serviceaccount:openshift-infra:node-bootstrapper",
];

/** Undefined for a request that is not a kubelet's. Before Kubernetes 1.18 there are no signer names. */
export function kindOfRequest(request: KubeObject): "client" | "serving" | undefined {
  const { signerName, usages = [] } = specOf<RequestSpec>(request);
  if (!signerName) return usages.includes("server auth") ? "serving" : "client";
  return (["client", "serving"] as const).find((kind) => SIGNERS[kind] === signerName);
}

/** A node may ask for its own certificates. For its client certificate, so may a bootstrapper. */
export const mayAskFor = (node: string, request: KubeObject): boolean =>
  specOf<RequestSpec>(request).username === NODE_USER + node ||
  (kindOfRequest(request) === "client" && isBootstrapper(request));

/** It was made with the identity that a kubelet has before it has a certificate. */
function isBootstrapper(request: KubeObject): boolean {
  const { username = "", groups = [] } = specOf<RequestSpec>(request);
  return groups.includes("system:bootstrappers") || OPENSHIFT_BOOTSTRAPPERS.includes(username);
}
