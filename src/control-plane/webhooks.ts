import type { ReadContext } from "../action.ts";
import { messageOf } from "../errors.ts";
import { Api } from "../kube/api.ts";
import { statusMessage } from "../kube/errors.ts";
import type { KubeObject } from "../kube/object.ts";
import { type Labels, matchesSelector } from "../kube/selector.ts";
import { backendQueries, backendTrouble, type ServiceReference } from "../readiness/backends.ts";
import { conditionsOf, specOf } from "../readiness/fields.ts";
import { ObjectSet } from "../readiness/index.ts";
import {
  DAEMON_SETS,
  MUTATING_WEBHOOKS,
  PODS,
  REPLICA_SETS,
  SERVICES,
  STATEFUL_SETS,
  VALIDATING_WEBHOOKS,
} from "../readiness/kinds.ts";
import { isActive } from "../readiness/pods.ts";
import { webhooksOf } from "../readiness/rules/webhook.ts";
import { selectorOf, type WorkloadSpec } from "../readiness/workloads.ts";

export interface DeadWebhook {
  name: string;
  /** Of its configuration. */
  kind: string;
  configuration: string;
  service: ServiceReference;
  reason: string;
  /** Its backend has no pod, and a webhook refuses to let one be made. */
  deadlocked: boolean;
}

const selectedBy = (service: KubeObject): Labels | undefined => specOf<{ selector: Labels }>(service).selector;

/** Whether the Service selects the pods that this workload makes. */
export function isBehind(workload: KubeObject, service: KubeObject): boolean {
  const selector = service.metadata.namespace === workload.metadata.namespace && selectorOf(service);
  return Boolean(selector && matchesSelector(selector, specOf<WorkloadSpec>(workload).template?.metadata?.labels));
}

/** A dry run of a pod that every pod security level allows. */
async function isPodRefused({ kube, signal }: ReadContext, namespace: string, labels: Labels): Promise<boolean> {
  const securityContext = {
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ["ALL"] },
    seccompProfile: { type: "RuntimeDefault" },
  };
  const spec = { containers: [{ name: "none", image: "none", securityContext }] };
  const body = { apiVersion: "v1", kind: "Pod", metadata: { generateName: "keelhaul-", labels }, spec };
  const request = {
    method: "POST",
    path: `/api/v1/namespaces/${namespace}/pods`,
    query: { dryRun: "All" },
    body,
  } as const;
  const answer = await kube.request({ ...request, patience: 35_000, signal }).then(statusMessage, messageOf);
  signal.throwIfAborted();
  return answer.includes("failed calling webhook");
}

/** The webhooks that fail closed and have no backend. */
export async function findDeadWebhooks(context: ReadContext): Promise<{ dead: DeadWebhook[]; around: ObjectSet }> {
  const api = new Api(context);
  const configurations = await Promise.all(
    [VALIDATING_WEBHOOKS, MUTATING_WEBHOOKS].map((kind) => api.listIfServed(kind)),
  );
  const closed = configurations.flat().flatMap((configuration) =>
    webhooksOf(configuration).flatMap(({ name, failurePolicy, clientConfig: { service } = {} }) => {
      if (!service || failurePolicy === "Ignore") return [];
      const reference = { namespace: service.namespace, name: service.name };
      return [{ name, kind: configuration.kind, configuration: configuration.metadata.name, service: reference }];
    }),
  );
  const around = new ObjectSet([], context.kube.now());
  const namespaces = [...new Set(closed.map(({ service }) => service.namespace))];
  const queries = new Map(namespaces.flatMap(backendQueries).map((query) => [JSON.stringify(query), query]));
  await Promise.all([...queries.values()].map(async (query) => around.replace(query, await api.listIfServed(query))));

  const judged = closed.map(async (webhook): Promise<DeadWebhook[]> => {
    const { namespace, name } = webhook.service;
    const trouble = backendTrouble(webhook.service, around);
    if (!trouble) return [];
    const [service] = around.held({ ...SERVICES, namespace, name });
    const selector = service && selectedBy(service);
    const pods = around.held({ ...PODS, namespace }).filter(isActive);
    const hasPod = selector && pods.some(({ metadata }) => matchesSelector({ matchLabels: selector }, metadata.labels));
    const deadlocked = !hasPod && (await isPodRefused(context, service ? namespace : "default", selector ?? {}));
    return [{ ...webhook, reason: `its Service ${namespace}/${name} ${trouble}`, deadlocked }];
  });
  return { dead: (await Promise.all(judged)).flat(), around };
}

/** The workloads whose pods these webhooks refused. Their controllers have backed off, for up to a quarter of an hour. */
export async function refusedWorkloads(
  context: ReadContext,
  dead: DeadWebhook[],
  around: ObjectSet,
): Promise<KubeObject[]> {
  const api = new Api(context);
  const workloads = (
    await Promise.all([REPLICA_SETS, STATEFUL_SETS, DAEMON_SETS].map((kind) => api.list(kind)))
  ).flat();
  const backends = dead.flatMap(({ service }) => around.held({ ...SERVICES, ...service }));
  const isBackend = (workload: KubeObject) => backends.some((service) => isBehind(workload, service));
  const wasRefused = (workload: KubeObject) =>
    conditionsOf(workload).some(({ message }) => message?.includes("failed calling webhook"));
  return workloads.filter(
    (one) => specOf<{ replicas: number }>(one).replicas !== 0 && (wasRefused(one) || isBackend(one)),
  );
}
