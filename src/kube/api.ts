import { setMaxListeners } from "node:events";
import { ApiError, bodyOf, canHeal, hasStatus, meansNone, NotServed } from "./errors.ts";
import { isMissingObject } from "./list.ts";
import type { KubeObject } from "./object.ts";
import { collectionPath, describeLocation, locate, objectPath, selectionOf } from "./paths.ts";
import { type RetryContext, retrying, retryingUnsent } from "./retry.ts";
import type { ApiRequest, ApiResponse, KindName, Kube, ListOptions, Resource, Selection } from "./types.ts";

export const FIELD_MANAGER = "keelhaul";

const PATCH_TYPES = {
  merge: "application/merge-patch+json",
  strategic: "application/strategic-merge-patch+json",
  json: "application/json-patch+json",
};

export type PatchType = keyof typeof PATCH_TYPES;
export type Named = Selection & { name: string };

export interface WriteOptions {
  dryRun?: boolean;
}

export interface PatchOptions extends WriteOptions {
  /** "merge" if absent. */
  type?: PatchType;
  subresource?: string;
}

export interface DeleteOptions extends WriteOptions {
  /** Deletes only the object with this uid, and not a newer one of its name. */
  uid?: string;
  propagation?: "Background" | "Foreground" | "Orphan";
  gracePeriodSeconds?: number;
}

const writeQuery = ({ dryRun }: WriteOptions) => ({ fieldManager: FIELD_MANAGER, dryRun: dryRun ? "All" : undefined });

/**
 * Typed requests for an action: `new Api(context)`. In a run, what can heal is tried again up to the deadline;
 * in a plan, nothing is. A refusal throws an ApiError with its `status`.
 */
export class Api {
  readonly #context: RetryContext & { kube: Kube };

  constructor(context: RetryContext & { kube: Kube }) {
    this.#context = context;
    setMaxListeners(0, context.signal);
  }

  resource(name: KindName): Promise<Resource> {
    return retrying(this.#context, () => this.#context.kube.resource(name, this.#context.signal));
  }

  /** Throws NotServed for a kind that the cluster lacks. */
  list<T extends KubeObject = KubeObject>(selection: Selection, options?: ListOptions): Promise<T[]> {
    const { kube, signal } = this.#context;
    return retrying(this.#context, () => kube.list(selection, signal, options)) as Promise<T[]>;
  }

  /** A kind that the cluster lacks has no objects. */
  async listIfServed<T extends KubeObject = KubeObject>(selection: Selection, options?: ListOptions): Promise<T[]> {
    try {
      return await this.list<T>(selection, options);
    } catch (error) {
      if (meansNone(error)) return [];
      throw error;
    }
  }

  async get<T extends KubeObject = KubeObject>(target: Named, options?: ListOptions): Promise<T | undefined> {
    return (await this.list<T>(target, options))[0];
  }

  /** Any request that is safe to repeat. Gives the body of a good answer; `doing` is for errors: "read the version". */
  call<T>(request: Omit<ApiRequest, "signal">, doing: string): Promise<T> {
    return retrying(this.#context, async () => bodyOf<T>(await this.#send(request), doing));
  }

  /** Server-side apply. A kind that is not served yet is waited for, as its CRD may have just been made. */
  apply<T extends KubeObject>(object: T, options: WriteOptions & { force?: boolean } = {}): Promise<T> {
    const query = { ...writeQuery(options), force: options.force ? "true" : undefined, fieldValidation: "Strict" };
    const request = { method: "PATCH", contentType: "application/apply-patch+yaml", query, body: object } as const;
    return retrying(
      this.#context,
      () => this.#write<T>(selectionOf(object), "apply", request),
      (error) => canHeal(error) || error instanceof NotServed,
    );
  }

  /** Throws 409 if the name is taken, which after a lost answer may be by this very call. */
  create<T extends KubeObject>(object: T, options: WriteOptions = {}): Promise<T> {
    const request = { method: "POST", query: writeQuery(options), body: object } as const;
    return retrying(this.#context, () => this.#write<T>(selectionOf(object), "create", request));
  }

  /** A PUT. With a `resourceVersion` in the object, it throws 409 if that has changed. */
  replace<T extends KubeObject>(object: T, options: WriteOptions & { subresource?: string } = {}): Promise<T> {
    const request = { method: "PUT", query: writeQuery(options), body: object } as const;
    return retrying(this.#context, () => this.#write<T>(selectionOf(object), "update", request, options.subresource));
  }

  patch<T extends KubeObject = KubeObject>(target: Named, body: unknown, options: PatchOptions = {}): Promise<T> {
    const { type = "merge", subresource, dryRun } = options;
    const query = { ...writeQuery(options), fieldValidation: "Strict" };
    const request = { method: "PATCH", contentType: PATCH_TYPES[type], query, body } as const;
    const retry = type === "json" && !dryRun ? retryingUnsent : retrying;
    return retry(this.#context, () => this.#write<T>(target, "patch", request, subresource));
  }

  /** Does not wait for it to go. False if it was gone already. */
  async delete(target: Named, options: DeleteOptions = {}): Promise<boolean> {
    const { uid, propagation = "Background", gracePeriodSeconds, dryRun } = options;
    const body = {
      propagationPolicy: propagation,
      gracePeriodSeconds,
      preconditions: uid ? { uid } : undefined,
      dryRun: dryRun ? ["All"] : undefined,
    };
    const request = { method: "DELETE", query: { dryRun: body.dryRun?.[0] }, body } as const;
    try {
      await retrying(this.#context, () => this.#write(target, "delete", request));
      return true;
    } catch (error) {
      if (hasStatus(error, 404) || (uid && hasStatus(error, 409) && error.message.includes("UID"))) return false;
      throw error;
    }
  }

  #send(request: Omit<ApiRequest, "signal">): Promise<ApiResponse> {
    return this.#context.kube.request({ ...request, signal: this.#context.signal });
  }

  async #write<T>(
    target: Named,
    verb: string,
    request: Omit<ApiRequest, "signal" | "path">,
    subresource?: string,
  ): Promise<T> {
    const location = await locate(this.#context.kube, target, this.#context.signal);
    const path = request.method === "POST" ? collectionPath(location) : objectPath(location);
    const response = await this.#send({ ...request, path: subresource ? `${path}/${subresource}` : path });
    const doing = `${verb} ${describeLocation(location)}`;
    if (response.status !== 404 || isMissingObject(response)) return bodyOf<T>(response, doing);
    if (!subresource) throw new NotServed(location.resource);
    throw new ApiError(`cannot ${doing}: it has no subresource "${subresource}"`, { status: 404, heals: false });
  }
}
