import type { KubeObject } from "../kube/object.ts";
import type { Query } from "./types.ts";

const kind = (name: string, group = ""): Query => ({ kind: name, group });

export const PODS = kind("Pod");
export const NODES = kind("Node");
export const NAMESPACES = kind("Namespace");
export const SERVICES = kind("Service");
export const ENDPOINTS = kind("Endpoints");
export const EVENTS = kind("Event");
export const CLAIMS = kind("PersistentVolumeClaim");
export const REPLICATION_CONTROLLERS = kind("ReplicationController");
export const DEPLOYMENTS = kind("Deployment", "apps");
export const REPLICA_SETS = kind("ReplicaSet", "apps");
export const STATEFUL_SETS = kind("StatefulSet", "apps");
export const DAEMON_SETS = kind("DaemonSet", "apps");
export const JOBS = kind("Job", "batch");
export const BUDGETS = kind("PodDisruptionBudget", "policy");
export const AUTOSCALERS = kind("HorizontalPodAutoscaler", "autoscaling");
export const INGRESSES = kind("Ingress", "networking.k8s.io");
export const ENDPOINT_SLICES = kind("EndpointSlice", "discovery.k8s.io");
export const STORAGE_CLASSES = kind("StorageClass", "storage.k8s.io");
export const LEASES = kind("Lease", "coordination.k8s.io");
export const NODE_LEASES: Query = { ...LEASES, namespace: "kube-node-lease" };
export const SYSTEM_LEASES: Query = { ...LEASES, namespace: "kube-system" };
export const CERTIFICATE_REQUESTS = kind("CertificateSigningRequest", "certificates.k8s.io");
export const CRDS = kind("CustomResourceDefinition", "apiextensions.k8s.io");
export const API_SERVICES = kind("APIService", "apiregistration.k8s.io");
export const VALIDATING_WEBHOOKS = kind("ValidatingWebhookConfiguration", "admissionregistration.k8s.io");
export const MUTATING_WEBHOOKS = kind("MutatingWebhookConfiguration", "admissionregistration.k8s.io");

export const CLUSTER_OPERATORS = kind("ClusterOperator", "config.openshift.io");
export const CLUSTER_VERSIONS = kind("ClusterVersion", "config.openshift.io");
export const SCHEDULERS = kind("Scheduler", "config.openshift.io");
export const POOLS = kind("MachineConfigPool", "machineconfiguration.openshift.io");
export const MACHINE_CONFIGS = kind("MachineConfig", "machineconfiguration.openshift.io");
export const KUBELET_CONFIGS = kind("KubeletConfig", "machineconfiguration.openshift.io");
export const INGRESS_CONTROLLERS = kind("IngressController", "operator.openshift.io");
export const DEPLOYMENT_CONFIGS = kind("DeploymentConfig", "apps.openshift.io");
export const ROUTES = kind("Route", "route.openshift.io");
export const SUBSCRIPTIONS = kind("Subscription", "operators.coreos.com");

/** Kinds that older clusters serve from another group. */
const MOVED: Record<string, string> = {
  "Deployment.extensions": "apps",
  "DaemonSet.extensions": "apps",
  "ReplicaSet.extensions": "apps",
  "Ingress.extensions": "networking.k8s.io",
  "Event.events.k8s.io": "",
  "DeploymentConfig.": "apps.openshift.io",
  "Route.": "route.openshift.io",
};

export function kindOf({ kind: name, apiVersion }: Pick<KubeObject, "kind" | "apiVersion">): Query {
  const group = apiVersion.slice(0, Math.max(apiVersion.indexOf("/"), 0));
  return kind(name, MOVED[`${name}.${group}`] ?? group);
}

export function kindKey({ kind: name, group }: Query): string {
  return `${name}.${group}`;
}

export function isKind(object: KubeObject, query: Query): boolean {
  return object.kind === query.kind && kindOf(object).group === query.group;
}

/** The objects of a kind that share this object's namespace. */
export function beside(object: KubeObject, query: Query): Query {
  return { ...query, namespace: object.metadata.namespace ?? "default" };
}
