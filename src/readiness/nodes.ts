import type { KubeObject } from "../kube/object.ts";
import { specOf, statusOf } from "./fields.ts";

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface NodeSpec {
  taints: Taint[];
  unschedulable: boolean;
}

export interface NodeStatus {
  addresses: { address: string }[];
  nodeInfo: { bootID?: string; kubeletVersion?: string; containerRuntimeVersion?: string };
}

export const isCordoned = (node: KubeObject): boolean => specOf<NodeSpec>(node).unschedulable === true;

export function isControlPlane({ metadata }: KubeObject): boolean {
  return ["master", "control-plane"].some((role) => metadata.labels?.[`node-role.kubernetes.io/${role}`] !== undefined);
}

export const addressesOf = (node: KubeObject): string[] =>
  (statusOf<NodeStatus>(node).addresses ?? []).map(({ address }) => address);
