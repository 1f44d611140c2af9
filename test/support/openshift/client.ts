import { readdirSync, readFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";
import { outside } from "../outside.ts";
import { until } from "../processes.ts";

export const CONFIG = "/apis/config.openshift.io/v1";
export const MACHINE = "/apis/machineconfiguration.openshift.io/v1";
export const CONTROLLERS = "/apis/operator.openshift.io/v1/namespaces/openshift-ingress-operator/ingresscontrollers";
export const ROUTERS = "/apis/apps/v1/namespaces/openshift-ingress/deployments";
export const NODES = "/api/v1/nodes";
const CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/** Whether `have` holds all of `want`. Lists must be of one length. */
function holds(have, want) {
  if (want === null) return have === undefined || have === null;
  if (typeof want !== "object") return have === want;
  if (!have || (Array.isArray(want) && have.length !== want.length)) return false;
  return Object.entries(want).every(([key, value]) => value === undefined || holds(have[key], value));
}

export const condition = (type, status, more = {}) => ({
  type,
  status: status ? "True" : "False",
  lastTransitionTime: "2026-01-01T00:00:00Z",
  ...more,
});

/** Short verbs over `request(method, path, body)`, which gives `{status, body}`. */
export function clientOf(request) {
  async function send(method, path, body?, allowed = []) {
    // A new kind answers 429 until its cache is filled.
    const answer = await until(path, async () =>
      [await request(method, path, body)].find(({ status }) => status !== 429),
    );
    if (allowed.includes(answer.status)) return undefined;
    if (answer.status < 300) return answer.body;
    const error = new Error(`${method} ${path} gave ${answer.status}: ${JSON.stringify(answer.body)}`);
    throw Object.assign(error, { status: answer.status });
  }
  const patch = (path, body) => send("PATCH", path, body);
  return {
    send,
    patch,
    get: (path) => send("GET", path, undefined, [404]),
    list: async (path) => (await send("GET", path)).items,
    /** Gives nothing if it is there already. */
    create: (path, object) => send("POST", path, object, [409]),
    remove: (path) => send("DELETE", path, { gracePeriodSeconds: 0 }, [404]),
    /** Patches only what differs, so that a controller at rest writes nothing. */
    ensure: (path, object, wanted) => (holds(object, wanted) ? object : patch(path, wanted)),
  };
}

/** Reads one of the outside files, and gives its objects. */
export const readObjects = (...path) =>
  parseAllDocuments(readFileSync(outside("openshift", ...path), "utf8"))
    .map((document) => document.toJS())
    .flatMap((object) => object?.items ?? object ?? []);

const definitions = () => readdirSync(outside("openshift/crds")).flatMap((file) => readObjects("crds", file));

export async function installCrds(api) {
  await Promise.all(
    definitions().map(async (crd) => {
      await api.create(CRDS, crd);
      const { group, names } = crd.spec;
      const isListed = async () =>
        (await api.get(`/apis/${group}/v1`))?.resources.some(({ name }) => name === names.plural);
      await until(crd.metadata.name, async () => (await isListed()) && api.get(`/apis/${group}/v1/${names.plural}`));
    }),
  );
}

export const removeCrds = (api) =>
  Promise.all(
    definitions().map(async ({ metadata: { name } }) => {
      await api.remove(`${CRDS}/${name}`);
      await until(`${name} to go`, async () => !(await api.get(`${CRDS}/${name}`)), 60_000, 200);
    }),
  );
