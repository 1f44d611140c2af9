import { objectName } from "../../kube/object.ts";
import { backendTrouble } from "../../readiness/backends.ts";
import { MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS } from "../../readiness/kinds.ts";
import { webhooksOf } from "../../readiness/rules/webhook.ts";
import { kubectl } from "../commands.ts";
import { serviceOf } from "../dependencies.ts";
import type { Cause } from "../lead.ts";
import { refusals } from "./pods-refused.ts";

export const webhookWithoutBackend: Cause = (scene) =>
  scene.all(VALIDATING_WEBHOOKS, MUTATING_WEBHOOKS).flatMap((configuration) =>
    webhooksOf(configuration).flatMap(({ name, clientConfig, failurePolicy }) => {
      const backend = clientConfig?.service;
      const trouble = backend && backendTrouble(backend, scene.objects);
      const blocked = refusals(scene).filter(({ message }) => message.includes(`failed calling webhook "${name}"`));
      if (!trouble && blocked.length === 0) return [];
      const service = trouble ? serviceOf(backend, scene) : undefined;
      const state = trouble ? `its Service ${backend.namespace}/${backend.name} ${trouble}` : "calls to it fail";
      const failsClosed = failurePolicy !== "Ignore";
      const relaxed = JSON.stringify({ webhooks: [{ name, failurePolicy: "Ignore" }] });
      return {
        cause: "webhook-without-backend",
        key: objectName(configuration),
        subjects: [...blocked.map(({ workload }) => workload), configuration, ...(service ? [service] : [])],
        root: blocked.length > 0,
        clusterWide: failsClosed,
        tell: () => ({
          summary: `Webhook ${name} of ${objectName(configuration)} has no working backend, so ${failsClosed ? "the API server refuses every request that it covers" : "the requests that it covers go unchecked"}.`,
          chain: [`webhook ${name} ${failsClosed ? "fails closed" : "is skipped"}, and ${state}`],
          evidence: [
            ...blocked.slice(0, 1).map(({ message }) => message),
            failsClosed
              ? "The fix turns this webhook's checks off. Set failurePolicy back to Fail once its backend serves."
              : "Bring its backend back if you use it. The fix is for one that was uninstalled.",
          ],
          fix: failsClosed ? kubectl("patch", configuration, "-p", relaxed) : kubectl("delete", configuration),
        }),
      };
    }),
  );
