import type { HostReader } from "../host/types.ts";
import type { KubeObject } from "./object.ts";

export interface ApiRequest {
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string | undefined>;
  body?: unknown;
  contentType?: string;
  accept?: string;
  /** How many milliseconds of silence mean that no answer will come. */
  patience?: number;
  signal: AbortSignal;
}

export interface ApiResponse {
  status: number;
  /** Parsed if it is JSON, else text. */
  body: unknown;
  /** A refusal by an API server that is not ready: it may not have read its roles yet. */
  starting?: boolean;
}

export interface KindName {
  /** As kubectl takes it: Pod, pods, deploy, ingresscontrollers.operator.openshift.io. */
  kind: string;
  apiVersion?: string;
  /** Any version of this group; "" is the core group. */
  group?: string;
}

/** A kind as the cluster serves it. */
export interface Resource {
  kind: string;
  apiVersion: string;
  plural: string;
  namespaced: boolean;
  /** Every word that names it, in lower case. */
  aliases: string[];
}

export interface Selection extends KindName {
  /** Without one: the context's namespace if there is a name, and otherwise all. */
  namespace?: string;
  /** Decides that instead of the name. */
  scope?: "context" | "all";
  name?: string;
  selector?: string;
  fieldSelector?: string;
}

export interface ListOptions {
  /** `managedFields` are dropped unless this is set. */
  managedFields?: boolean;
}

/** Hears of one selection. What it has been told is current from a `listed` until the next `lost`. */
export interface Watcher {
  /** All the objects, read after the watch was asked for. */
  listed(this: void, objects: KubeObject[]): void;
  changed(this: void, object: KubeObject, deleted: boolean): void;
  /** The watch goes on trying, and `listed` follows when it is back. */
  lost(this: void, error: unknown): void;
}

/**
 * Connects on first use, and tries each thing once: `Api` adds retries and typed writes.
 * Throws an ApiError, which is a StepFailed: "unreachable" when there is no answer, "api" when it is a refusal.
 */
export interface Kube {
  /** One request. Any HTTP status is a result. */
  request(request: ApiRequest): Promise<ApiResponse>;
  /** With a name: that object or none. A kind that the cluster does not serve throws NotServed. */
  list(selection: Selection, signal: AbortSignal, options?: ListOptions): Promise<KubeObject[]>;
  /** Throws NotServed if the cluster surely has no such kind, and another ApiError if that cannot be known. */
  resource(name: KindName, signal: AbortSignal): Promise<Resource>;
  /** Lists, then follows changes until the signal aborts. Watchers of one selection share a connection. */
  watch(selection: Selection, watcher: Watcher, signal: AbortSignal): void;
  /** The context's namespace. */
  namespace(signal: AbortSignal): Promise<string>;
  /** The cluster's clock in epoch milliseconds, once it has answered. */
  now(): number | undefined;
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
