import type { KubeObject } from "../../kube/object.ts";
import { backendTrouble } from "../../readiness/backends.ts";
import { oneLine, some } from "../../readiness/fields.ts";
import { API_SERVICES } from "../../readiness/kinds.ts";
import { backendOf } from "../../readiness/rules/api-service.ts";
import { command } from "../commands.ts";
import { lastWords } from "../containers.ts";
import { type Outage, outageOf } from "../control-plane.ts";
import { apiServicesNamed } from "../dependencies.ts";
import type { Cause } from "../lead.ts";
import { lastLines, type Scene } from "../scene.ts";
import { awaitingControllers } from "./no-leader.ts";

const COMPLAINT = "unable to retrieve the complete list of server APIs";

/** These parts of a controller manager make the same complaint and carry on. */
const SURVIVED = /^[IWE]\d{4} .*(resource_quota|garbagecollector|namespace_controller|memcache|Unhandled Error)/;

/** The fatal lines and the last ones: a stack trace may lie between them. */
function dyingWords({ instances }: Outage, scene: Scene): string[] {
  return instances
    .flatMap((instance) => lastWords(instance, scene))
    .flatMap((text) => {
      const fatal = text.split("\n").filter((line) => /^F\d{4} /.test(line));
      return [...fatal, ...lastLines(text)];
    });
}

function whyDown(apiService: KubeObject, scene: Scene): string {
  const backend = backendOf(apiService);
  const trouble = backend && backendTrouble(backend, scene.objects);
  const service = `Service ${backend?.namespace}/${backend?.name}`;
  return trouble
    ? `APIService ${apiService.metadata.name} cannot answer: ${service} ${trouble}, and only the controller manager can create its pods`
    : `APIService ${apiService.metadata.name} fails discovery, although its backend, ${service}, may show as running`;
}

/** The controller manager dies on an aggregated API that cannot come back without it. */
export const discoveryDeadlock: Cause = (scene) => {
  const outage = outageOf("kube-controller-manager", scene);
  if (!outage) return [];
  const words = dyingWords(outage, scene);
  const complaint = words.findLast((line) => line.includes(COMPLAINT) && !SURVIVED.test(line));
  // With the API down a kubelet may serve no logs. Then a crash loop beside a dead API is all there is to go by.
  if (!complaint && (words.length > 0 || outage.crashing.length === 0)) return [];

  const named = apiServicesNamed(complaint?.slice(complaint.indexOf(COMPLAINT)) ?? "");
  const aggregated = scene.all(API_SERVICES).filter(backendOf);
  const dead = aggregated.filter((one) => (named.length > 0 ? named.includes(one.metadata.name) : !scene.isReady(one)));
  const names = scene.objects.list(API_SERVICES) ? dead.map(({ metadata }) => metadata.name) : named;
  if (names.length === 0) return [];

  return [
    {
      cause: "discovery-deadlock",
      key: "",
      subjects: [...awaitingControllers(outage, scene), ...dead],
      root: true,
      clusterWide: true,
      tell: () => ({
        summary: `The controller manager ${complaint ? "dies" : "most likely dies"} at start because APIService ${some(names)} does not answer, and stays down until that APIService answers or is removed.`,
        chain: [
          `kube-controller-manager has no live leader: ${outage.proof}`,
          ...(complaint ? [`it exits with "${COMPLAINT}"`] : []),
          ...(dead.length > 0 ? dead.map((one) => whyDown(one, scene)) : [`APIService ${some(names)} does not answer`]),
        ],
        evidence: [
          complaint ? `log: ${oneLine(complaint)}` : "Its log could not be read.",
          ...dead.map((one) => `APIService ${one.metadata.name}: ${scene.verdict(one).reason}`),
          `By hand: save it, run \`${command("kubectl", "delete", "apiservice", ...names)}\`, restart the controller manager on its hosts (deleting its pod only removes the mirror), then apply it again.`,
        ],
        fix: "keelhaul run recover",
      }),
    },
  ];
};
