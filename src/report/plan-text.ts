import type { Plan, PlanState } from "../engine/plan-types.ts";
import { formatLeftovers } from "./leftovers.ts";
import { noteLines } from "./notes.ts";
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
import { bold, cyan, dim, green, type Paint, plain, red, yellow } from "./style.ts";
import { clean, count, hang, indent, linesOf, oneLine, paragraphs } from "./text.ts";

const LABEL_WIDTH = 10;
const PAINTS: Record<PlanState, Paint> = {
  change: yellow,
  fails: red,
  waits: cyan,
  deferred: cyan,
  unknown: yellow,
  passes: green,
  right: green,
  skipped: dim,
};
const DIFF_PAINTS: Record<string, Paint> = { "+": green, "-": red, "@": cyan };

function listingLines({ kind, lines, cut }: Listing): string[] {
  const paint = (line: string) => (kind === "diff" ? (DIFF_PAINTS[line.charAt(0)] ?? plain)(line) : line);
  return [...lines.map(paint), ...(cut ? [dim(cut)] : [])].map((line) => dim("│") + (line && ` ${line}`));
}

function entryLines({ state, label, title, hosts, provisional, remarks, listings }: Entry): string[] {
  const mark = provisional ? "*" : "";
  return hang(PAINTS[state](label) + dim(mark) + " ".repeat(LABEL_WIDTH - label.length - mark.length), [
    (state === "skipped" ? dim(title) : title) + (hosts && `  ${dim("on")} ${cyan(hosts)}`),
    ...remarks.map(state === "fails" ? red : dim),
    ...listings.flatMap(listingLines),
  ]);
}

export function planText(plan: Plan, verbose: boolean): string {
  const tasks = taskViews(plan, verbose);
  const blocking = describeBlockers(plan);
  const blockers = blocking.flatMap((blocker) => hang("  - ", linesOf(clean(blocker))));
  const disruptions = plan.disruptions
    .map(describeDisruption)
    .map(({ what, targets, how }) => `  - ${what}: ${bold(targets)} ${dim(`(${how})`)}`);
  const provisional = tasks.some(({ entries }) => entries.some((entry) => entry.provisional));
  // A long plan has scrolled its top away by the time that the question is asked.
  const reminders = [
    ...(blockers.length > 0 ? [red(count(blocking.length, "blocker"))] : []),
    ...(disruptions.length > 0 ? [yellow(count(disruptions.length, "disruption"))] : []),
  ];
  return paragraphs([
    [bold(`Plan for ${oneLine(plan.workflow)}`), ...(plan.offline ? [OFFLINE] : [])],
    blockers.length > 0 ? [bold(red("Will block the run:")), ...blockers] : [],
    disruptions.length > 0 ? [bold(yellow("Disruption:")), ...disruptions] : [noDisruption(plan)],
    plan.leftovers.length > 0 ? [formatLeftovers(plan.leftovers)] : [],
    noteLines(plan.notes),
    ...tasks.map(({ name, needs, entries }) => [
      bold(name) + (needs.length > 0 ? dim(`  after ${needs.join(", ")}`) : ""),
      ...indent(entries.length > 0 ? entries.flatMap(entryLines) : [dim("no steps")]),
    ]),
    [
      ...(provisional ? [dim(`* Provisional: ${PROVISIONAL}.`)] : []),
      bold(planVerdict(plan)),
      ...(reminders.length > 0 ? [`See the top for ${reminders.join(" and ")}.`] : []),
    ],
  ]);
}
