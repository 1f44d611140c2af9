import type { Finding } from "../errors.ts";
import type { KubeObject } from "../kube/object.ts";
import { CAUSES } from "./causes/index.ts";
import { unreadFindings } from "./causes/unread.ts";
import type { Evidence } from "./evidence.ts";
import { findingOf, merge, rootCauses } from "./findings.ts";
import { Graph } from "./graph.ts";
import type { Lead } from "./lead.ts";
import { Scene } from "./scene.ts";
import { symptomsOf } from "./symptoms.ts";
import { unexplained } from "./unexplained.ts";

export type { ContainerLog, Evidence, HostProbe, LogRequest } from "./evidence.ts";
export { HOST_PROBE } from "./host/probe.ts";
export { DIAGNOSIS_KINDS, wantedLogs } from "./wanted.ts";

/** The lead with only the subjects that matter here, or nothing. */
function relevant(lead: Lead, graph: Graph, { about }: Scene): Lead[] {
  if (about ? lead.clusterWide && about.size === 0 : lead.root) return [lead];
  if (!lead.subjects.some((subject) => graph.has(subject))) return lead.subjects.length === 0 ? [lead] : [];
  return [lead.root ? lead : { ...lead, subjects: lead.subjects.filter((subject) => graph.has(subject)) }];
}

/**
 * Root causes, the deepest first. With `about`, only what explains those objects; an empty `about`
 * (a gate that matched nothing) gives the faults that can hold up anything.
 */
export function diagnose(evidence: Evidence, { about }: { about?: KubeObject[] } = {}): Finding[] {
  const scene = new Scene(evidence, about);
  const graph = new Graph(symptomsOf(scene), scene);
  const leads = merge(CAUSES.flatMap((cause) => cause(scene)).flatMap((lead) => relevant(lead, graph, scene)));
  const explained = new Set(leads.flatMap(({ subjects }) => subjects));
  const told = [...rootCauses(leads, graph), ...merge(unexplained(explained, graph, scene))];
  return [...told.map((lead) => findingOf(lead, graph, scene)), ...unreadFindings(evidence)];
}
