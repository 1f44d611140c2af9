import { type KubeObject, objectName } from "../kube/object.ts";
import { conditionsOf, describeCondition, oneLine, some } from "../readiness/fields.ts";
import { kubectl } from "./commands.ts";
import type { Graph } from "./graph.ts";
import type { Lead } from "./lead.ts";
import { familyOf } from "./owners.ts";
import type { Scene } from "./scene.ts";
import { isFault, isSettling } from "./symptoms.ts";

const SHOWN_EVENTS = 5;

/** The deepest objects that no cause accounts for. Nothing is claimed of them. */
export function unexplained(explained: ReadonlySet<KubeObject>, graph: Graph, scene: Scene): Lead[] {
  const faults = graph.objects.filter((object) => scene.isAsked(object) || isFault(object, scene));
  const symptoms = graph.above([...explained, ...faults]);
  return faults
    .filter((object) => !explained.has(object) && !symptoms.has(object))
    .filter((object) => scene.about || !isSettling(object, scene))
    .map((object) => ({
      cause: "unexplained",
      key: object.kind === "Pod" ? familyOf(object, scene) : objectName(object),
      subjects: [object],
      tell: (subjects) => ({
        summary: `No known cause fits ${some(subjects.map(objectName))}.`,
        chain: [],
        evidence: [
          ...conditionsOf(object).map((condition) => `condition ${describeCondition(condition)}`),
          ...scene
            .events(object)
            .slice(0, SHOWN_EVENTS)
            .map(({ reason, message }) => `event ${reason}: ${oneLine(message)}`),
          `More: ${kubectl("describe", object)}`,
        ],
      }),
    }));
}
