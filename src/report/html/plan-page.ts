import type { Plan, PlanState } from "../../engine/plan-types.ts";
import {
  countsByTask,
  describeCounts,
  describeBlockers,
  describeDisruption,
  leadingState,
  noDisruption,
  OFFLINE,
  PROVISIONAL,
  STATE_WORDS,
  taskViews,
} from "../plan-view.ts";
import { STATE_TONES, stepEntry } from "./entries.ts";
import { graph } from "./graph.ts";
import { html } from "./markup.ts";
import { badge, header, leftoverSections, list, notesSection, page, section, soft } from "./parts.ts";

function verdict({ blockers, counts, offline }: Plan) {
  if (blockers.length > 0 || counts.fails > 0) return badge("Blocked", "bad");
  if (offline) return badge("Offline", "idle");
  if (counts.change > 0) return badge("Changes pending", "change");
  const open = counts.deferred + counts.unknown + counts.waits;
  return open > 0 ? badge("Not all is known", "wait") : badge("Nothing to change", "good");
}

export function renderPlanPage(plan: Plan): string {
  const { workflow, offline, cluster } = plan;
  const counts = countsByTask(plan);
  const nodes = plan.tasks.map((task) => {
    const state = leadingState(counts.get(task.name));
    const caption = describeCounts({ [state]: counts.get(task.name)?.[state] }, offline);
    return { ...task, caption, tone: STATE_TONES[state] };
  });
  const figures = (Object.keys(STATE_WORDS) as PlanState[])
    .filter((state) => plan.counts[state] > 0)
    .map((state): [number, string] => [
      plan.counts[state],
      offline && state === "unknown" ? "not read" : STATE_WORDS[state].counted,
    ]);
  const disruptions = plan.disruptions
    .map(describeDisruption)
    .map(({ what, targets, how }) => html`<b>${what}:</b> <code class="hosts">${targets}</code> ${soft(`(${how})`)}`);
  const tasks = taskViews(plan, false).map(({ name, needs, entries }) => {
    const quiet = entries.every(({ state }) => state === "right" || state === "passes" || state === "skipped");
    const facts = [describeCounts(counts.get(name) ?? {}, offline), needs.length > 0 && `after ${needs.join(", ")}`];
    return html`<details class="task" ${!quiet && "open"}>
      <summary><b>${name}</b> ${soft(facts.filter(Boolean).join(" · "))}</summary>
      ${entries.map((step) => stepEntry(step, offline))}</details>`;
  });
  const provisional = plan.lines.some((line) => line.provisional);
  const subtitle = offline ? OFFLINE : `Steps are counted once for each host.${cluster ? ` Cluster ${cluster}` : ""}`;
  return page(`Plan for ${workflow}`, [
    header(`Plan for ${workflow}`, verdict(plan), subtitle, figures),
    section("Will block the run", list(describeBlockers(plan)), "bad"),
    section("Disruption", list(disruptions) || noDisruption(plan), disruptions.length > 0 ? "change" : undefined),
    leftoverSections(plan.leftovers),
    notesSection(plan.notes),
    section("Graph", graph(nodes)),
    section("Steps", [provisional && html`<p class="soft">* Provisional: ${PROVISIONAL}.</p>`, tasks]),
  ]);
}
