import type { HostReader } from "../host/types.ts";
import type { KubeObject } from "./object.ts";

export interface ApiRequest {
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string | undefined>;
  body?: unknown;
  contentType?: string;
  signal: AbortSignal;
}

export interface ApiResponse {
  status: number;
  /** Parsed if it is JSON, else text. */
  body: unknown;
}

export interface Selection {
  /** As kubectl takes it: Pod, pods, deploy, ingresscontrollers.operator.openshift.io. */
  kind: string;
  apiVersion?: string;
  namespace?: string;
  name?: string;
  selector?: string;
  fieldSelector?: string;
}

/** Connects on first use. Throws a StepFailed: "unreachable" when there is no answer, "api" when it is a refusal. */
export interface Kube {
  /** One request. Any HTTP status is a result. */
  request(request: ApiRequest): Promise<ApiResponse>;
  /** With a name: that object or none. */
  list(selection: Selection, signal: AbortSignal): Promise<KubeObject[]>;
}

export interface ClusterOptions {
  /** Where there are any, credentials come from these and never from the shell's context. */
  controlPlanes: HostReader[];
  kubeconfig?: string;
  context?: string;
  secret(value: string): void;
}

export interface Cluster {
  /** Sends only reads and dry runs. */
  reader: Kube;
  writer: Kube;
  /** The hash of the cluster's CA, known with the API down too. Undefined while there is no cluster, or no host answers. */
  identity(signal: AbortSignal): Promise<string | undefined>;
  /** The KUBECONFIG for a command on this machine. It never names another cluster. */
  kubeconfigPath(signal: AbortSignal): Promise<string>;
  close(): Promise<void>;
}
