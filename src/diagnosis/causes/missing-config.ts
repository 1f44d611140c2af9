import type { KubeObject } from "../../kube/object.ts";
import { oneLine, statusOf } from "../../readiness/fields.ts";
import { PODS } from "../../readiness/kinds.ts";
import { containersOf, type PodStatus } from "../../readiness/pods.ts";
import { command } from "../commands.ts";
import type { Cause } from "../lead.ts";
import type { Scene } from "../scene.ts";

const MISSING_OBJECT = /(configmap|secret)s? "([^"]+)" not found/;
const MISSING_KEY = /couldn't find key (\S+) in (ConfigMap|Secret) [^/\s]+\/(\S+)/;

/** A variable's source shows in the container's state, a volume's only in an event. */
function complaints(pod: KubeObject, scene: Scene): string[] {
  const waiting = containersOf(pod).flatMap(({ state }) => state?.waiting ?? []);
  const isMounting = statusOf<PodStatus>(pod).phase === "Pending" && waiting.length === containersOf(pod).length;
  return [...waiting, ...(isMounting ? scene.events(pod, "FailedMount") : [])].flatMap(({ message }) => message ?? []);
}

export const missingConfig: Cause = (scene) =>
  scene.unready(PODS).flatMap((pod) => {
    const message = complaints(pod, scene).find((one) => MISSING_OBJECT.test(one) || MISSING_KEY.test(one));
    if (!message) return [];
    const [, key, ...holder] = MISSING_KEY.exec(message) ?? [];
    const [type = "", name = ""] = key ? holder : (MISSING_OBJECT.exec(message) ?? []).slice(1);
    const isSecret = type.toLowerCase() === "secret";
    const { namespace = "default" } = pod.metadata;
    const fact = `${isSecret ? "Secret" : "ConfigMap"} ${namespace}/${name} ${key ? `has no key ${key}` : "does not exist"}`;
    const create = ["create", ...(isSecret ? ["secret", "generic"] : ["configmap"]), name, "--from-file=PATH"];
    return {
      cause: "missing-config",
      key: fact,
      subjects: [pod],
      tell: () => ({
        summary: `${fact}, and pod ${pod.metadata.name} cannot start without it.`,
        chain: [fact],
        evidence: [`kubelet: ${oneLine(message)}`],
        fix: command("kubectl", "-n", namespace, ...(key ? ["edit", `${type.toLowerCase()}/${name}`] : create)),
      }),
    };
  });
