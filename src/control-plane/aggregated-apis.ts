import type { ReadContext } from "../action.ts";
import { abortable, within } from "../async.ts";
import { Api } from "../kube/api.ts";
import { statusMessage } from "../kube/errors.ts";
import type { KubeObject } from "../kube/object.ts";
import type { ApiResponse } from "../kube/types.ts";
import { isTimeout } from "../poll.ts";
import { conditionIs, oneLine, specOf } from "../readiness/fields.ts";
import { API_SERVICES } from "../readiness/kinds.ts";
import { backendOf } from "../readiness/rules/api-service.ts";
import { isRecord } from "../source/values.ts";

/** Discovery takes milliseconds. The aggregator itself gives a backend five seconds. */
const DISCOVERY_TIME = 5000;
/** For one that the aggregator has given up on already. */
const SECOND_OPINION_TIME = 1500;

/** The API server holds back a burst, which shows a backend neither dead nor alive. */
const THROTTLED = "the API server is too busy to ask it";

interface Spec {
  group: string;
  version: string;
  service: { namespace: string; name: string; port?: number };
}

export interface DeadApi {
  object: KubeObject;
  reason: string;
}

function discoveryPath(object: KubeObject): string {
  const { group, version } = specOf<Spec>(object);
  return `/apis/${group}/${version}`;
}

/** Undefined if no answer came in time. An API server that cannot be reached at all throws. */
async function ask(
  { kube, signal }: ReadContext,
  path: string,
  time = DISCOVERY_TIME,
): Promise<ApiResponse | undefined> {
  try {
    return await within(time, (limited) => abortable(kube.request({ path, signal: limited }), limited), signal);
  } catch (error) {
    signal.throwIfAborted();
    if (isTimeout(error)) return undefined;
    throw error;
  }
}

/** Why an API's discovery fails, by asking it: the APIService's status can be out of date. */
export async function discoveryFault(context: ReadContext, object: KubeObject): Promise<string | undefined> {
  const known = conditionIs(object, "Available", "False")?.message;
  const answer = await ask(context, discoveryPath(object), known ? SECOND_OPINION_TIME : DISCOVERY_TIME);
  if (answer?.status === 429) return THROTTLED;
  if (answer?.status === 200 && isRecord(answer.body) && Array.isArray(answer.body.resources)) return undefined;
  if (!answer) return `its discovery does not answer${known ? `: ${oneLine(known)}` : ""}`;
  if (answer.status === 200) return "its discovery answers with no list of resources";
  return `its discovery answers ${answer.status}: ${oneLine(known ?? statusMessage(answer))}`;
}

/** Why the backend of an APIService does not serve, asked through its Service, so the APIService may be absent. */
export async function backendFault(context: ReadContext, object: KubeObject): Promise<string | undefined> {
  const { namespace, name, port = 443 } = specOf<Spec>(object).service ?? { namespace: "", name: "" };
  const proxy = `/api/v1/namespaces/${namespace}/services/https:${name}:${port}/proxy`;
  const answer = await ask(context, proxy + discoveryPath(object));
  if (!answer) return `Service ${namespace}/${name} does not answer`;
  // The proxy carries no identity, so a backend that is well may refuse it. The API server's own refusal proves nothing.
  const barred = isRecord(answer.body) && isRecord(answer.body.details) && answer.body.details.kind === "services";
  if ([200, 401, 403].includes(answer.status) && !barred) return undefined;
  return `Service ${namespace}/${name} answers ${answer.status}: ${oneLine(statusMessage(answer))}`;
}

export const listAggregated = async (context: ReadContext): Promise<KubeObject[]> =>
  (await new Api(context).list(API_SERVICES, { managedFields: true })).filter(backendOf);

export async function deadAmong(context: ReadContext, objects: KubeObject[]): Promise<DeadApi[]> {
  const asked = objects.filter(backendOf).map(async (object) => {
    const reason = await discoveryFault(context, object);
    return reason && reason !== THROTTLED ? [{ object, reason }] : [];
  });
  return (await Promise.all(asked)).flat();
}
