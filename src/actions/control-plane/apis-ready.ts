import { z } from "zod";
import { defineAction } from "../../action.ts";
import { discoveryFault, listAggregated } from "../../control-plane/aggregated-apis.ts";
import { pending } from "../../poll.ts";
import { conditionIs } from "../../readiness/fields.ts";
import { polledGate } from "./shared.ts";

const input = z.strictObject({
  apis_ready: z.array(z.string().min(1)).describe("The APIServices whose discovery must really answer"),
});

const what = ({ apis_ready }: z.infer<typeof input>) => `the discovery of ${apis_ready.join(", ")}`;

export const apisReady = defineAction({
  name: "apis_ready",
  input,
  needs: () => ["cluster"],
  describe: (given) => ({ summary: `wait for ${what(given)}` }),
  ...polledGate(what, ({ apis_ready: names }, context) => async () => {
    const objects = await listAggregated(context);
    const faults = await Promise.all(
      names.map(async (name) => {
        const object = objects.find(({ metadata }) => metadata.name === name);
        if (!object) return [`${name}: there is no such aggregated API`];
        const fault = await discoveryFault(context, object);
        return fault || !conditionIs(object, "Available", "True") ? [`${name}: ${fault ?? "it is not Available"}`] : [];
      }),
    );
    return faults.flat().length > 0 ? pending(faults.flat().join("; ")) : {};
  }),
});
