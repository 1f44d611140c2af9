import type { KubeObject } from "../kube/object.ts";
import { specOf } from "./fields.ts";
import { ENDPOINT_SLICES, ENDPOINTS, NODE_LEASES, PODS, SERVICES } from "./kinds.ts";
import { isServing } from "./pods.ts";
import type { Query, Surroundings } from "./types.ts";

export interface ServiceReference {
  namespace: string;
  name: string;
}

export interface ServiceSpec {
  type: string;
  publishNotReadyAddresses: boolean;
}

interface Endpoint {
  conditions?: { ready?: boolean };
  targetRef?: { kind?: string; name?: string };
}

export function backendQueries(namespace: string): Query[] {
  return [...[SERVICES, ENDPOINT_SLICES, ENDPOINTS, PODS].map((kind) => ({ ...kind, namespace })), NODE_LEASES];
}

/** Clusters before 1.21 have only Endpoints. */
function readyEndpoints({ namespace, name }: ServiceReference, around: Surroundings): Endpoint[] | undefined {
  const slices = around.list({ ...ENDPOINT_SLICES, namespace, selector: `kubernetes.io/service-name=${name}` });
  if (slices?.length) {
    const endpoints = slices.flatMap((slice) => (slice.endpoints as Endpoint[] | null) ?? []);
    return endpoints.filter(({ conditions }) => conditions?.ready !== false);
  }
  return (around.list({ ...ENDPOINTS, namespace, name }) ?? slices)
    ?.flatMap((object) => (object.subsets as { addresses?: Endpoint[] }[] | null) ?? [])
    .flatMap(({ addresses }) => addresses ?? []);
}

/** Why nothing answers behind a Service. Undefined if something does, or if that was not read. */
export function backendTrouble(reference: ServiceReference, around: Surroundings): string | undefined {
  const { namespace, name } = reference;
  const services = around.list({ ...SERVICES, namespace, name });
  if (services?.length === 0) return "does not exist";
  return endpointTrouble(reference, services?.[0], around);
}

export function endpointTrouble(
  reference: ServiceReference,
  service: KubeObject | undefined,
  around: Surroundings,
): string | undefined {
  const spec = service ? specOf<ServiceSpec>(service) : {};
  const endpoints = spec.type === "ExternalName" ? undefined : readyEndpoints(reference, around);
  if (!endpoints) return undefined;
  if (endpoints.length === 0) return "has no ready endpoint";
  const isLive = ({ targetRef }: Endpoint) => {
    if (targetRef?.kind !== "Pod") return true;
    const pods = around.list({ ...PODS, namespace: reference.namespace, name: targetRef.name });
    return pods?.some((pod) => spec.publishNotReadyAddresses || isServing(pod, around)) ?? true;
  };
  return endpoints.some(isLive) ? undefined : "lists ready endpoints, but their pods are gone or not ready";
}
