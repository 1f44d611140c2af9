import { backendTrouble } from "../../readiness/backends.ts";
import { API_SERVICES } from "../../readiness/kinds.ts";
import { backendOf } from "../../readiness/rules/api-service.ts";
import { kubectl } from "../commands.ts";
import { serviceOf } from "../dependencies.ts";
import type { Cause } from "../lead.ts";

export const apiServiceDown: Cause = (scene) =>
  scene.unready(API_SERVICES).flatMap((apiService) => {
    const backend = backendOf(apiService);
    if (!backend) return [];
    const trouble = backendTrouble(backend, scene.objects);
    const service = trouble ? serviceOf(backend, scene) : undefined;
    const why = `its Service ${backend.namespace}/${backend.name} ${trouble ?? "does not answer the API server"}`;
    return {
      cause: "api-service-down",
      key: apiService.metadata.name,
      subjects: service ? [apiService, service] : [apiService],
      tell: () => ({
        summary: `APIService ${apiService.metadata.name} is down: ${why}.`,
        chain: [why],
        evidence: [
          "While it is down, discovery is incomplete and no namespace can finish terminating.",
          "Bring its backend back if you use it. The fix is for one that was uninstalled.",
        ],
        fix: kubectl("delete", apiService),
      }),
    };
  });
