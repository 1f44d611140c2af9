import { stripVTControlCharacters } from "node:util";
import type { Finding } from "../errors.ts";
import { type KubeObject, objectName } from "../kube/object.ts";
import { some } from "../readiness/fields.ts";
import { isUnreadable } from "../readiness/index.ts";
import type { Graph } from "./graph.ts";
import type { Lead } from "./lead.ts";
import type { Scene } from "./scene.ts";

/** Leads of one cause and key as one, each object with the first that claims it. */
export function merge(leads: readonly Lead[]): Lead[] {
  const claimed = new Set<KubeObject>();
  const merged = new Map<string, Lead>();
  for (const lead of leads) {
    const subjects = lead.subjects.filter((subject) => !claimed.has(subject) && claimed.add(subject));
    if (subjects.length === 0 && lead.subjects.length > 0) continue;
    const key = `${lead.cause} ${lead.key}`;
    const first = merged.get(key);
    if (first) for (const subject of subjects) first.subjects.push(subject);
    else merged.set(key, { ...lead, subjects });
  }
  return [...merged.values()];
}

/** Drops what is only a consequence: the subjects that depend on another lead's subject. */
export function rootCauses(leads: readonly Lead[], graph: Graph): Lead[] {
  // Two leads beneath an object are enough to tell that one of them is not its own, which keeps this linear.
  const beneath = new Map<KubeObject, Lead[]>();
  for (const lead of leads) {
    const queue = new Set(lead.subjects);
    for (const object of queue) {
      for (const dependent of graph.dependentsOf(object)) {
        const known = beneath.get(dependent) ?? [];
        if (known.length === 2 || known.includes(lead)) continue;
        beneath.set(dependent, [...known, lead]);
        queue.add(dependent);
      }
    }
  }
  const isSymptom = (subject: KubeObject, lead: Lead) => beneath.get(subject)?.some((other) => other !== lead);
  return leads.filter((lead) => lead.root || lead.subjects.some((subject) => !isSymptom(subject, lead)));
}

/** A workload's reason ends with its first pod's, which the next link of the chain gives. */
function link(object: KubeObject, scene: Scene): string {
  return `${objectName(object)}: ${scene.verdict(object).reason.replace(/; pod \S+: .*/, "")}`;
}

/** From the symptom that was asked about, or else the farthest one, down to a subject. */
function descent(lead: Lead, via: Map<KubeObject, KubeObject>, scene: Scene): KubeObject[] {
  const subjects = new Set(lead.subjects);
  const symptoms = [...via.keys()].filter((object) => !subjects.has(object));
  const asked = [...symptoms, ...subjects].find((object) => scene.isAsked(object));
  const path: KubeObject[] = [];
  let next = asked ?? symptoms.at(-1) ?? lead.subjects[0];
  while (next) {
    path.push(next);
    next = subjects.has(next) ? undefined : via.get(next);
  }
  return path.filter((object) => isHeldUp(object, scene));
}

/** A subject may be ready, or of a kind with no rule, and still be at fault. It makes no link in a chain. */
function isHeldUp(object: KubeObject, scene: Scene): boolean {
  const verdict = scene.verdict(object);
  return verdict.verdict === "unknown" ? scene.isAsked(object) || isUnreadable(verdict) : verdict.verdict !== "ready";
}

/** Logs and messages are written by whatever runs in the cluster. */
const plain = (text: string) => stripVTControlCharacters(text).replace(/\p{Cc}/gu, " ");

export function findingOf(lead: Lead, graph: Graph, scene: Scene): Finding {
  const { summary, chain, evidence, fix } = lead.tell(lead.subjects);
  const via = graph.above(lead.subjects);
  const path = descent(lead, via, scene);
  const others = [...new Set([...lead.subjects, ...via.keys()])].filter(
    (object) => !path.includes(object) && isHeldUp(object, scene),
  );
  return {
    cause: lead.cause,
    summary: plain(summary),
    chain: [...path.map((object) => link(object, scene)), ...chain].map(plain),
    evidence: [...evidence, ...(others.length > 0 ? [`Also held up: ${some(others.map(objectName), 6)}`] : [])].map(
      plain,
    ),
    ...(fix && { fix: plain(fix) }),
  };
}
