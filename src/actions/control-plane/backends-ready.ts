import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { backendFault } from "../../control-plane/aggregated-apis.ts";
import { StepFailed } from "../../errors.ts";
import { Explainer } from "../../gate/explain.ts";
import { Api } from "../../kube/api.ts";
import type { KubeObject } from "../../kube/object.ts";
import { isTimeout, pending } from "../../poll.ts";
import { specOf } from "../../readiness/fields.ts";
import { SERVICES } from "../../readiness/kinds.ts";
import { backendOf } from "../../readiness/rules/api-service.ts";
import { polledGate, savedObject } from "./shared.ts";

const input = z.strictObject({
  backends_ready: z.array(savedObject).describe("APIServices as `suspend` gave them; they need not exist now"),
});

type Input = z.infer<typeof input>;

const what = ({ backends_ready: objects }: Input) =>
  `the backend of ${objects.map(({ metadata }) => metadata.name).join(", ")}`;

async function serviceOf(context: ReadContext, object: KubeObject): Promise<KubeObject | undefined> {
  const { namespace, name } = backendOf(object) ?? {};
  if (!name) throw new StepFailed(`${object.metadata.name} names no Service`);
  return new Api(context).get({ ...SERVICES, namespace, name });
}

const gate = polledGate(what, ({ backends_ready: objects }: Input, context) => async () => {
  const asked = objects.map(async (object) => {
    const service = await serviceOf(context, object);
    // The API server has no proxy to a name outside the cluster.
    return service && specOf<{ type: string }>(service).type === "ExternalName"
      ? undefined
      : backendFault(context, object);
  });
  const faults = (await Promise.all(asked)).filter(Boolean);
  return faults.length > 0 ? pending(faults.join("; ")) : {};
});

export const backendsReady = defineAction<Input>({
  name: "backends_ready",
  input,
  needs: () => ["cluster"],
  describe: (given) => ({ summary: `wait for ${what(given)}` }),
  inspect: (given, context) => gate.inspect(given, context),
  async wait(given, context) {
    const services = await Promise.all(given.backends_ready.map((object) => serviceOf(context, object)));
    try {
      return await gate.wait(given, context);
    } catch (error) {
      if (!(error instanceof StepFailed) || !isTimeout(error)) throw error;
      const findings = await new Explainer(context, {}, () => services.flatMap((service) => service ?? [])).conclude();
      throw new StepFailed(error.message, { reason: "timeout", findings });
    }
  },
});
