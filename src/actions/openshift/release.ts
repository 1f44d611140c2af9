import { z } from "zod";
import { defineAction } from "../../action.ts";
import { Api } from "../../kube/api.ts";
import { pending } from "../../poll.ts";
import { conditionIs, describeCondition, statusOf } from "../../readiness/fields.ts";
import { NODES, POOLS } from "../../readiness/kinds.ts";
import { polledGate } from "../control-plane/shared.ts";
import { patch } from "../kube/patch.ts";
import { CLUSTER_VERSION, reboots, survey, upgradedNodes } from "./survey.ts";
import type { VersionStatus } from "./upgrade-rules.ts";

const request = z.strictObject({
  request_release: z.strictObject({
    version: z.string().min(1),
    image: z.string().min(1),
  }),
});

type Request = z.infer<typeof request>;
type Patched = Parameters<NonNullable<typeof patch.apply>>[1];

/** A `force` or an architecture left from an earlier request would otherwise be merged into this one. */
const asPatch = ({ request_release: { version, image } }: Request) => ({
  patch: {
    kind: "clusterversions.config.openshift.io",
    name: CLUSTER_VERSION.name,
    merge: { spec: { desiredUpdate: { version, image, force: false, architecture: null } } },
  },
});

const describeRequest = ({ request_release: { version } }: Request, nodes = ["the nodes of every unpaused pool"]) => ({
  summary: `ask the cluster to go to ${version}`,
  disruptions: [{ kind: "irreversible" as const, target: `the upgrade to ${version}` }, ...reboots(nodes)],
});

export const requestRelease = defineAction<Request, Patched>({
  name: "request_release",
  input: request,
  needs: () => ["cluster"],
  describe: describeRequest,
  async inspect(given, context) {
    const found = await patch.inspect(asPatch(given), context);
    if (found.state !== "change") return found;
    const nodes = upgradedNodes(await survey(context, [POOLS, NODES]));
    return { ...found, change: { ...found.change, ...describeRequest(given, nodes) } };
  },
  async apply(given, data, context) {
    await patch.apply?.(asPatch(given), data, context);
  },
});

const accepted = z.strictObject({ release_accepted: z.string().min(1).describe("The version that was requested") });

const what = ({ release_accepted: version }: z.infer<typeof accepted>) => `the cluster to accept ${version}`;

const STILL_ASKED = "The request stands until `oc adm upgrade --clear`, and may be accepted at any time.";

export const releaseAccepted = defineAction({
  name: "release_accepted",
  input: accepted,
  needs: () => ["cluster"],
  timeout: 15 * 60_000,
  describe: (given) => ({ summary: `wait for ${what(given)}` }),
  // A refusal is not the end: the operator asks again, and some preconditions take it minutes to meet.
  ...polledGate(what, ({ release_accepted: version }, context) => async () => {
    const object = await new Api(context).get(CLUSTER_VERSION);
    if (object && statusOf<VersionStatus>(object).history?.[0]?.version === version) return {};
    const refusal = object && conditionIs(object, "ReleaseAccepted", "False");
    return pending(`${refusal ? describeCondition(refusal) : "it has not begun"}. ${STILL_ASKED}`);
  }),
});
