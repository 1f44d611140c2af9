import type { KubeObject } from "../../kube/object.ts";
import { backendQueries, backendTrouble, type ServiceReference } from "../backends.ts";
import { counted } from "../fields.ts";
import { pending, type Rule, ready } from "../rule.ts";

export interface Webhook {
  name: string;
  failurePolicy?: string;
  clientConfig?: { service?: ServiceReference; caBundle?: string };
}

export function webhooksOf(configuration: KubeObject): Webhook[] {
  return Array.isArray(configuration.webhooks) ? configuration.webhooks : [];
}

export const webhookConfiguration: Rule = {
  related(object) {
    const namespaces = webhooksOf(object).flatMap(({ clientConfig }) => clientConfig?.service?.namespace ?? []);
    return [...new Set(namespaces)].flatMap(backendQueries);
  },
  judge(object, around) {
    for (const { name, clientConfig } of webhooksOf(object)) {
      const { service, caBundle } = clientConfig ?? {};
      if (!service) continue;
      const trouble = backendTrouble(service, around);
      if (trouble) return pending(`webhook ${name}: Service ${service.namespace}/${service.name} ${trouble}`);
      if (!caBundle) return pending(`webhook ${name} has no caBundle yet`);
    }
    return ready(`${counted(webhooksOf(object).length, "webhook")} configured`);
  },
};
