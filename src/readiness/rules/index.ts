import type { KubeObject } from "../../kube/object.ts";
import * as kinds from "../kinds.ts";
import type { Rule } from "../rule.ts";
import type { Query } from "../types.ts";
import { apiService } from "./api-service.ts";
import { autoscaler } from "./autoscaler.ts";
import { budget } from "./budget.ts";
import { clusterOperator } from "./cluster-operator.ts";
import { clusterVersion } from "./cluster-version.ts";
import { convention, existence } from "./convention.ts";
import { crd } from "./crd.ts";
import { daemonSet } from "./daemon-set.ts";
import { deployment } from "./deployment.ts";
import { deploymentConfig } from "./deployment-config.ts";
import { ingress } from "./ingress.ts";
import { ingressController } from "./ingress-controller.ts";
import { job } from "./job.ts";
import { kubeletConfig } from "./kubelet-config.ts";
import { machineConfig } from "./machine-config.ts";
import { machineConfigPool } from "./machine-config-pool.ts";
import { namespace } from "./namespace.ts";
import { node } from "./node.ts";
import { pod } from "./pod.ts";
import { replicaSet } from "./replica-set.ts";
import { route } from "./route.ts";
import { service } from "./service.ts";
import { statefulSet } from "./stateful-set.ts";
import { subscription } from "./subscription.ts";
import { claim, volume } from "./volume.ts";
import { webhookConfiguration } from "./webhook.ts";

const OWN_RULES: [Query, Rule][] = [
  [kinds.PODS, pod],
  [kinds.DEPLOYMENTS, deployment],
  [kinds.REPLICA_SETS, replicaSet],
  [kinds.REPLICATION_CONTROLLERS, replicaSet],
  [kinds.STATEFUL_SETS, statefulSet],
  [kinds.DAEMON_SETS, daemonSet],
  [kinds.JOBS, job],
  [kinds.NODES, node],
  [kinds.NAMESPACES, namespace],
  [kinds.SERVICES, service],
  [kinds.INGRESSES, ingress],
  [kinds.CLAIMS, claim],
  [{ kind: "PersistentVolume", group: "" }, volume],
  [kinds.BUDGETS, budget],
  [kinds.AUTOSCALERS, autoscaler],
  [kinds.CRDS, crd],
  [kinds.API_SERVICES, apiService],
  [kinds.VALIDATING_WEBHOOKS, webhookConfiguration],
  [kinds.MUTATING_WEBHOOKS, webhookConfiguration],
  [kinds.CLUSTER_OPERATORS, clusterOperator],
  [kinds.CLUSTER_VERSIONS, clusterVersion],
  [kinds.POOLS, machineConfigPool],
  [kinds.MACHINE_CONFIGS, machineConfig],
  [kinds.KUBELET_CONFIGS, kubeletConfig],
  [kinds.INGRESS_CONTROLLERS, ingressController],
  [kinds.DEPLOYMENT_CONFIGS, deploymentConfig],
  [kinds.ROUTES, route],
  [kinds.SUBSCRIPTIONS, subscription],
];

/** By group: the built-in kinds that are ready once they exist. */
const INERT: Record<string, string[]> = {
  "": ["ConfigMap", "Secret", "ServiceAccount", "Endpoints", "Event", "LimitRange", "ResourceQuota", "PodTemplate"],
  apps: ["ControllerRevision"],
  batch: ["CronJob"],
  "rbac.authorization.k8s.io": ["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"],
  "networking.k8s.io": ["NetworkPolicy", "IngressClass"],
  "storage.k8s.io": ["StorageClass", "CSIDriver", "CSINode"],
  "scheduling.k8s.io": ["PriorityClass"],
  "node.k8s.io": ["RuntimeClass"],
  "coordination.k8s.io": ["Lease"],
  "discovery.k8s.io": ["EndpointSlice"],
  "admissionregistration.k8s.io": ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"],
  "flowcontrol.apiserver.k8s.io": ["FlowSchema", "PriorityLevelConfiguration"],
};

const RULES = new Map<string, Rule>([
  ...OWN_RULES.map(([kind, rule]) => [kinds.kindKey(kind), rule] as const),
  ...Object.entries(INERT).flatMap(([group, names]) =>
    names.map((kind) => [kinds.kindKey({ kind, group }), existence] as const),
  ),
]);

export function ruleFor(object: KubeObject): Rule {
  return RULES.get(kinds.kindKey(kinds.kindOf(object))) ?? convention;
}
