import type { Plan, PlanState } from "../engine/plan-types.ts";
import { countsByTask, describeCounts, leadingState } from "./plan-view.ts";
import { indent, oneLine } from "./text.ts";

const OUTLINES: Partial<Record<PlanState, string>> = {
  change: "stroke:#b7791f,stroke-width:3px",
  fails: "stroke:#d1242f,stroke-width:3px",
  deferred: "stroke-dasharray:4",
  unknown: "stroke-dasharray:4",
};

/** Mermaid's own entity codes, for everything that could be its syntax, markdown or HTML. */
const label = (text: string) => oneLine(text).replace(/[^\p{L}\p{N} ,./-]/gu, (mark) => `#${mark.codePointAt(0)};`);

export function planMermaid(plan: Plan): string {
  const counts = countsByTask(plan);
  const ids = new Map(plan.tasks.map(({ name }, index) => [name, `t${index}`]));
  const nodes = plan.tasks.map(({ name }) => {
    const state = leadingState(counts.get(name));
    const text = plan.offline ? label(name) : `${label(name)}<br>${describeCounts(counts.get(name) ?? {}, false)}`;
    return `${ids.get(name)}["${text}"]${OUTLINES[state] && !plan.offline ? `:::${state}` : ""}`;
  });
  const edges = plan.tasks.flatMap(({ name, needs }) => needs.map((need) => `${ids.get(need)} --> ${ids.get(name)}`));
  const classes = Object.entries(OUTLINES)
    .filter(([state]) => nodes.some((node) => node.endsWith(`:::${state}`)))
    .map(([state, outline]) => `classDef ${state} ${outline}`);
  return ["flowchart TD", ...indent([...nodes, ...edges, ...classes])].join("\n");
}
