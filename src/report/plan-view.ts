import type { Plan, PlanLine, PlannedDisruption, PlanState } from "../engine/plan-types.ts";
import { foldHosts, foldInOrder, hostsOf, sharedTitle, withoutHost } from "./hosts.ts";
import { count, groupBy, linesOf, oneLine, reveal } from "./text.ts";

const FIRST_LINES = 8;
const VARIANTS_SHOWN = 5;
const RANGES_SHOWN = 8;

export const STATE_WORDS: Record<PlanState, { label: string; counted: string }> = {
  change: { label: "change", counted: "to change" },
  fails: { label: "fails", counted: "would fail" },
  waits: { label: "waits", counted: "to wait for" },
  deferred: { label: "deferred", counted: "deferred" },
  unknown: { label: "unknown", counted: "unknown" },
  passes: { label: "passes", counted: "passing now" },
  right: { label: "ok", counted: "already right" },
  skipped: { label: "skipped", counted: "skipped" },
};

export const OFFLINE = "Offline: no host or cluster was read. A run leaves out the steps that it finds already right.";
export const PROVISIONAL = "read before an earlier change is made, so the run may find otherwise";

export interface Listing {
  kind: "script" | "diff";
  lines: string[];
  /** Says what was left out. */
  cut?: string;
}

/** One line of a plan as every form shows it. All its text is safe for a terminal. */
export interface Entry {
  state: PlanState;
  label: string;
  title: string;
  hosts: string;
  provisional: boolean;
  remarks: string[];
  listings: Listing[];
  /** The line that is shown, if one is, and those that it stands for. */
  shown?: PlanLine;
  folded: PlanLine[];
}

type Steps = Pick<Plan, "tasks" | "lines" | "offline">;

export interface TaskView {
  name: string;
  needs: string[];
  entries: Entry[];
}

export function listingsOf({ diff, detail, state, title }: PlanLine, verbose: boolean): Listing[] {
  if (!verbose && (state === "right" || state === "skipped" || state === "passes")) return [];
  const text = diff || detail;
  if (!text || (!diff && title.includes(text.trim()))) return [];
  const all = linesOf(reveal(text));
  // A change to something that exists is never cut: that is what the reviewer came for.
  const hunks = all.filter((line) => line.startsWith("@@"));
  const isNew = !diff || (hunks.length === 1 && /^@@ -[01],0 /.test(hunks[0] ?? ""));
  const lines = diff && isNew ? all.slice(all.indexOf(hunks[0] ?? "") + 1) : all;
  const kind = diff ? "diff" : "script";
  if (verbose || !isNew || lines.length <= FIRST_LINES + 2) return [{ kind, lines }];
  const cut = `… ${count(lines.length - FIRST_LINES, "more line")} (--verbose shows them)`;
  return [{ kind, lines: lines.slice(0, FIRST_LINES), cut }];
}

const isUnread = (plan: Pick<Plan, "offline">, { state, reason = "" }: PlanLine) =>
  plan.offline && state === "unknown" && (reason === "" || /offline/i.test(reason));

function labelOf({ offline }: Pick<Plan, "offline">, line: PlanLine): string {
  if (offline && line.state === "unknown") return line.changes ? "may do" : "check";
  return line.isUndo ? "undo" : STATE_WORDS[line.state].label;
}

export function entryOf(plan: Pick<Plan, "offline">, alike: [PlanLine, ...PlanLine[]], verbose: boolean): Entry {
  const [line] = alike;
  const unread = isUnread(plan, line);
  const remarks = [
    // One that ends in an ellipsis is the start of the script below it.
    line.summary !== line.title && !(line.detail && line.summary?.endsWith("…")) && line.summary,
    !unread && line.reason,
    ...(line.undos ?? []).map((undo) => `undo: ${undo}`),
    alike.length > 1 && `shown for ${foldHosts(line.hosts, 1)}; the others differ only in host name and addresses`,
  ];
  const hosts = alike.flatMap((other) => other.hosts);
  return {
    state: line.state,
    label: labelOf(plan, line),
    title: oneLine(sharedTitle([{ title: line.title, host: line.hosts[0] }, ...alike])),
    hosts: oneLine(foldHosts(hosts, verbose ? Infinity : RANGES_SHOWN)),
    provisional: Boolean(line.provisional) && !line.isUndo,
    remarks: remarks.flatMap((remark) => (remark ? [oneLine(remark)] : [])),
    listings: listingsOf(line, verbose),
    shown: line,
    folded: alike.slice(1),
  };
}

/** The lines of one step in one state. Those that differ only by host become one entry. */
function entriesOf(plan: Steps, lines: PlanLine[], verbose: boolean): Entry[] {
  if (verbose) return lines.map((line) => entryOf(plan, [line], true));
  const seen = new Set<string>();
  const likeness = ({ title, summary, reason, detail, diff, undos, provisional, hosts }: PlanLine) => {
    const text = [title, summary, reason, detail, diff, undos, provisional].join("\n");
    const masked = withoutHost(text, hosts[0]);
    // Two items of a loop on one host are not the same step twice.
    const repeated = seen.has(`${hosts[0]}\n${masked}`);
    seen.add(`${hosts[0]}\n${masked}`);
    return hosts.length === 1 && !repeated ? masked : text;
  };
  const variants = [...groupBy(lines, likeness).values()];
  const entries = variants.map((alike) => entryOf(plan, alike, false));
  const rest = variants.slice(VARIANTS_SHOWN - 1).flat();
  const restHosts = rest.flatMap((line) => line.hosts);
  const [last] = entries.slice(VARIANTS_SHOWN - 1);
  const variesByHost = restHosts.length > 0 && new Set(restHosts).size === restHosts.length;
  if (!last || variants.length <= VARIANTS_SHOWN || !variesByHost) return entries;
  const remarks = [`${count(restHosts.length, "more host")}, with details of their own (--verbose shows them)`];
  const hosts = oneLine(foldHosts(restHosts, RANGES_SHOWN));
  const likewise = { ...last, title: "likewise", hosts, remarks, listings: [], shown: undefined, folded: rest };
  return [...entries.slice(0, VARIANTS_SHOWN - 1), likewise];
}

export function taskViews(plan: Steps, verbose: boolean): TaskView[] {
  const byTask = groupBy(plan.lines, ({ task }) => task);
  const needs = new Map(plan.tasks.map((task) => [task.name, task.needs]));
  return [...new Set([...needs.keys(), ...byTask.keys()])].map((name) => {
    const steps = groupBy(byTask.get(name) ?? [], ({ step, state }) => `${step}\n${state}`);
    const entries = [...steps.values()].flatMap((lines) => entriesOf(plan, lines, verbose));
    return { name: oneLine(name), needs: (needs.get(name) ?? []).map(oneLine), entries };
  });
}

const DISRUPTION_WORDS: Record<PlannedDisruption["kind"], string> = {
  drain: "Drains",
  reboot: "Reboots",
  restart: "Restarts",
  poweroff: "Powers off",
  suspend: "Removes for a while",
  irreversible: "Cannot be undone",
};

export function describeDisruption({ kind, task, targets, atOnce, certain }: PlannedDisruption) {
  const pace = atOnce >= targets.length ? "all at once" : `in this order, ${atOnce} at a time`;
  const facts = [targets.length > 1 && pace, !certain && "if the run finds it needed", `task ${task}`];
  return {
    what: DISRUPTION_WORDS[kind],
    targets: oneLine(foldInOrder(targets)),
    how: oneLine(facts.filter(Boolean).join("; ")),
  };
}

/** The blockers, with those that start "HOST: " and say the same in one. */
export function describeBlockers({ blockers, lines }: Plan): string[] {
  const known = new Set(lines.flatMap(({ hosts }) => hosts));
  const parts = blockers.map((blocker) => {
    const [host = "", ...rest] = blocker.split(": ");
    return known.has(host) && rest.length > 0 ? { host, title: rest.join(": ") } : { title: blocker };
  });
  const groups = groupBy(parts, ({ host, title }) => (host ? `\n${title.replaceAll(host, "\0")}` : title));
  return [...groups.values()].map((group) => (group[0].host ? `${hostsOf(group)}: ` : "") + sharedTitle(group));
}

/** No disruption can be promised while steps that change things could not be judged. */
export function noDisruption(plan: Plan): string {
  const open = plan.lines.some((line) => line.changes && (line.state === "deferred" || line.state === "unknown"));
  return `No drain, reboot or restart is planned${open ? ", as far as the steps are known" : ""}.`;
}

/** "3 to change, 12 already right", each host counted. */
export function describeCounts(counts: Partial<Record<PlanState, number>>, offline: boolean): string {
  const parts = (Object.keys(STATE_WORDS) as PlanState[]).flatMap((state) => {
    const words = offline && state === "unknown" ? "not read" : STATE_WORDS[state].counted;
    return counts[state] ? [`${counts[state]} ${words}`] : [];
  });
  return parts.join(", ") || "no steps";
}

export function planVerdict({ counts, offline }: Plan): string {
  const settled = counts.change + counts.deferred + counts.unknown + counts.fails + counts.waits === 0;
  return `${settled ? "Nothing to change" : "Steps"}: ${describeCounts(counts, offline)}.`;
}

export function countsByTask(plan: Plan): Map<string, Partial<Record<PlanState, number>>> {
  const tasks = new Map<string, Partial<Record<PlanState, number>>>();
  for (const { task, state, hosts } of plan.lines.filter((line) => !line.isUndo)) {
    const counts = tasks.get(task) ?? {};
    counts[state] = (counts[state] ?? 0) + Math.max(1, hosts.length);
    tasks.set(task, counts);
  }
  return tasks;
}

/** The state that a task is coloured by: the one that most needs a look. */
export function leadingState(counts: Partial<Record<PlanState, number>> = {}): PlanState {
  const urgency: PlanState[] = ["fails", "change", "unknown", "deferred", "waits", "right", "passes"];
  return urgency.find((state) => counts[state]) ?? "skipped";
}
