import { StepFailed } from "../errors.ts";
import { isRecord } from "../source/values.ts";
import type { ApiResponse, KindName } from "./types.ts";

export interface ApiFault {
  /** Absent when there was no answer. */
  status?: number;
  /** Trying again may help. */
  heals: boolean;
  /** The server may have acted on the request. */
  uncertain?: boolean;
}

export class ApiError extends StepFailed {
  readonly status?: number;
  readonly heals: boolean;
  readonly uncertain: boolean;

  constructor(message: string, { status, heals, uncertain = false }: ApiFault) {
    super(message, { reason: status === undefined ? "unreachable" : "api" });
    this.status = status;
    this.heals = heals;
    this.uncertain = uncertain;
  }
}

/** The cluster surely does not serve this kind, at least not yet. */
export class NotServed extends ApiError {
  /** It serves one with nearly this name. */
  readonly misspelt: boolean;

  constructor({ kind, apiVersion, group }: KindName, hint?: string) {
    const where = apiVersion || group ? ` in ${apiVersion || group}` : "";
    super(`the cluster does not serve the kind ${kind}${where}${hint ? ` (${hint})` : ""}`, {
      status: 404,
      heals: false,
    });
    this.misspelt = hint !== undefined;
  }
}

/** A kind that is not served has no objects, but a typing mistake must not pass for that. */
export const meansNone = (error: unknown): boolean => error instanceof NotServed && !error.misspelt;

export const hasStatus = (error: unknown, ...statuses: number[]): error is ApiError =>
  error instanceof ApiError && error.status !== undefined && statuses.includes(error.status);

export const canHeal = (error: unknown): boolean => error instanceof ApiError && error.heals;

/** Refusals by admission plugins that a controller is about to satisfy. */
const NOT_YET = /not yet ready to handle request|serviceaccount "default" not found|status unknown for quota/;
/** The API server reports a manifest that does not fit its schema as a fault of its own. */
const BAD_MANIFEST = /failed to create typed patch object|failed to create manager for existing fields/;

export function statusMessage({ status, body }: ApiResponse): string {
  const text = isRecord(body) ? body.message : body;
  return typeof text === "string" && text.trim() ? text.trim().slice(0, 2000) : `HTTP status ${status}`;
}

export function refusal(response: ApiResponse, doing: string): ApiError {
  const { status, starting = false } = response;
  const message = statusMessage(response);
  const broken = status >= 500 && status !== 501 && !BAD_MANIFEST.test(message);
  const heals = broken || starting || status === 429 || status === 410 || (status === 403 && NOT_YET.test(message));
  const uncertain = broken && !message.includes("failed calling webhook");
  return new ApiError(`cannot ${doing}: ${message}`, { status, heals, uncertain });
}

/** The body of a good answer. Any other throws, with `doing` in the message: "list pods". */
export function bodyOf<T>(response: ApiResponse, doing: string): T {
  if (response.status >= 200 && response.status < 300) return response.body as T;
  throw refusal(response, doing);
}
