import type { Plan } from "../engine/plan-types.ts";
import { describeLeftovers, LEFTOVER_HEADINGS } from "./leftovers.ts";
import { NOTE_KINDS } from "./notes.ts";
import {
  describeBlockers,
  describeDisruption,
  type Entry,
  type Listing,
  noDisruption,
  OFFLINE,
  planVerdict,
  PROVISIONAL,
  taskViews,
} from "./plan-view.ts";
import { indent, oneLine, paragraphs } from "./text.ts";

/** More backticks than the text has in a row, so that it cannot end its own quotation. */
function ticks(text: string, least: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}

function code(text: string): string {
  const pad = text.includes("`") ? " " : "";
  return ticks(text, 1) + pad + text + pad + ticks(text, 1);
}

/** Code hosts make links, mentions and references even of escaped text, so such words become code. */
function prose(text: string): string {
  return oneLine(text)
    .split(" ")
    .map((word) => (/@|#\d|:\/\/|www\./i.test(word) ? code(word) : word.replace(/[\\`*_[\]<>&|~#$]/g, "\\$&")))
    .join(" ")
    .replace(/^(\d*)([-+=.)])/, "$1\\$2");
}

function listingLines({ kind, lines, cut }: Listing): string[] {
  const fence = ticks(lines.join("\n"), 3);
  return [fence + (kind === "diff" ? "diff" : "text"), ...lines, fence, ...(cut ? [prose(cut)] : [])];
}

function entryLines({ label, title, hosts, provisional, remarks, listings }: Entry): string[] {
  return [
    `- **${label}**${provisional ? "\\*" : ""} ${prose(title)}${hosts && ` on ${code(hosts)}`}`,
    ...indent([...remarks.map((remark) => `- ${prose(remark)}`), ...listings.flatMap(listingLines)]),
  ];
}

const section = (heading: string, items: string[]) =>
  items.length > 0 ? [`### ${heading}`, "", ...items.map((item) => `- ${item}`)] : [];

export function planMarkdown(plan: Plan, verbose: boolean): string {
  const tasks = taskViews(plan, verbose);
  const disruptions = plan.disruptions
    .map(describeDisruption)
    .map(({ what, targets, how }) => `**${what}:** ${code(targets)} (${prose(how)})`);
  const leftovers = (["owed", "kept"] as const).map((state) =>
    section(
      LEFTOVER_HEADINGS[state],
      describeLeftovers(plan.leftovers, state).map(({ what, why }) => prose(`${what}: ${why}`)),
    ),
  );
  const notes = plan.notes.map(({ kind, text }) => `**${NOTE_KINDS[kind].label}:** ${prose(text)}`);
  const provisional = tasks.some(({ entries }) => entries.some((entry) => entry.provisional));
  return paragraphs([
    [`## Plan for ${prose(plan.workflow)}`],
    plan.offline ? [`> ${OFFLINE}`] : [],
    section("Will block the run", describeBlockers(plan).map(prose)),
    disruptions.length > 0 ? section("Disruption", disruptions) : [noDisruption(plan)],
    ...leftovers,
    section("Notes", notes),
    ...tasks.flatMap(({ name, needs, entries }) => [
      [`### Task ${code(name)}`],
      needs.length > 0 ? [`After ${needs.map(code).join(", ")}.`] : [],
      entries.flatMap(entryLines),
    ]),
    provisional ? [`\\* Provisional: ${PROVISIONAL}.`] : [],
    [`**${planVerdict(plan)}**`],
  ]);
}
