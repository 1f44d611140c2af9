import { conditionIs, conditionsOf, describeCondition, oneLine, some } from "../../readiness/fields.ts";
import { NAMESPACES } from "../../readiness/kinds.ts";
import { command } from "../commands.ts";
import { apiServicesNamed } from "../dependencies.ts";
import type { Cause } from "../lead.ts";
import { isSettling } from "../symptoms.ts";

export const namespaceTerminating: Cause = (scene) =>
  scene.unready(NAMESPACES).flatMap((namespace) => {
    const { name, deletionTimestamp } = namespace.metadata;
    const apis = apiServicesNamed(conditionIs(namespace, "NamespaceDeletionDiscoveryFailure", "True")?.message ?? "");
    const obstacles = conditionsOf(namespace).filter(({ status }) => status === "True");
    const remains = conditionIs(namespace, "NamespaceFinalizersRemaining", "True") ?? obstacles[0];
    if (!deletionTimestamp || !remains || (apis.length === 0 && !scene.about && isSettling(namespace, scene)))
      return [];
    const why =
      apis.length > 0
        ? `APIService ${some(apis)} does not answer, so its objects cannot be listed`
        : oneLine(remains.message ?? remains.type);
    return {
      cause: "namespace-terminating",
      key: apis.join() || name,
      subjects: [namespace],
      tell: () => ({
        summary: `Namespace ${name} is stuck Terminating: ${why}.`,
        chain: [why],
        evidence: [
          ...obstacles.map(describeCondition),
          "Bring back the controller or API that it waits for. Forcing the namespace away would leave its objects behind in etcd.",
          `What is left in it: ${command("kubectl", "-n", name, "get")} "$(kubectl api-resources --namespaced --verbs=list -o name | paste -sd, -)"`,
        ],
        fix: apis.length > 0 ? command("kubectl", "delete", "apiservice", ...apis) : undefined,
      }),
    };
  });
