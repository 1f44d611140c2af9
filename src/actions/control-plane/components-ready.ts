import { z } from "zod";
import { defineAction } from "../../action.ts";
import { awaitHealthy, checkComponents } from "../../control-plane/health.ts";
import { isUnreachable } from "../../poll.ts";
import { componentNames, listed } from "./shared.ts";

export const componentsReady = defineAction({
  name: "components_ready",
  input: z.strictObject({ components_ready: componentNames }),
  needs: () => ["host"],
  describe: (input) => ({ summary: `wait until ${listed(input.components_ready)} is healthy on this host` }),
  async inspect(input, context) {
    try {
      const { faults } = await checkComponents(context, input.components_ready);
      return faults.length === 0 ? { state: "right" } : { state: "waiting", reason: faults.join("; ") };
    } catch (error) {
      if (isUnreachable(error)) return { state: "waiting", reason: error.message };
      throw error;
    }
  },
  async wait(input, context) {
    await awaitHealthy(context, input.components_ready);
  },
});
