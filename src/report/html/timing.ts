import { formatDuration } from "../../duration.ts";
import { hostsOf, sharedTitle, stepKey } from "../hosts.ts";
import { count, groupBy } from "../text.ts";
import { graph, inDependencyOrder } from "./graph.ts";
import { covered, type History, type Span, type TaskSpan } from "./history.ts";
import { type Content, html } from "./markup.ts";
import { badge, onHosts, section, soft, table, tight, type Tone } from "./parts.ts";

const GATES_SHOWN = 8;

export function taskTone({ status, changed }: Pick<TaskSpan, "status" | "changed">): Tone {
  if (status === "done") return changed ? "change" : "good";
  return status === "failed" ? "bad" : "idle";
}

/** The chain of `needs` whose tasks took longest in all. */
export function criticalPath({ tasks, taskSpans }: History): string[] {
  const spans = groupBy(taskSpans, ({ task }) => task);
  type Path = { last?: string; before?: Path; took: number };
  const longest = (paths: Path[]) => paths.reduce((a, b) => (b.took >= a.took ? b : a), { took: 0 });
  const paths = new Map<string, Path>();
  for (const { name, needs } of inDependencyOrder(tasks).filter((task) => spans.has(task.name))) {
    const before = longest(needs.flatMap((need) => paths.get(need) ?? []));
    paths.set(name, { last: name, before, took: before.took + covered(spans.get(name) ?? []) });
  }
  const names: string[] = [];
  for (let path: Path | undefined = longest([...paths.values()]); path?.last; path = path.before) names.push(path.last);
  return names.reverse();
}

/** One step over all its hosts and tries, the one that took longest first. */
function byTimeTaken(spans: Span[]) {
  return [...groupBy(spans, stepKey).values()]
    .map((group) => ({ task: group[0].task, title: sharedTitle(group), group, took: covered(group) }))
    .sort((a, b) => b.took - a.took);
}

function gateTable(history: History): Content {
  const gates = byTimeTaken(history.spans.filter(({ kind }) => kind === "gate"));
  const rows = gates.map(({ task, title, group, took }) => {
    const last = [...new Map(group.map((span) => [span.host, span.status])).values()];
    const open = last.find((status) => status === "failed") ?? last.find((status) => status !== "passed");
    const what = html`${title}${onHosts(hostsOf(group, 3))} ${soft(`(${task})`)}`;
    return [
      what,
      tight(formatDuration(took)),
      badge(open ?? "passed", open === "failed" ? "bad" : open ? "idle" : "good"),
    ];
  });
  const header = ["Gate", "Waited", "End"];
  const rest = rows.slice(GATES_SHOWN);
  return [
    table(header, rows.slice(0, GATES_SHOWN)),
    rest.length > 0 &&
      html`<details><summary>${count(rest.length, "shorter wait")}</summary>${table(header, rest)}</details>`,
  ];
}

/** The graph, beside where the time went. */
export function timing(history: History, critical: string[]): Content {
  const taskSpans = groupBy(history.taskSpans, ({ task }) => task);
  const steps = groupBy(history.spans, ({ task }) => task);
  const took = (task: string) => formatDuration(covered(taskSpans.get(task) ?? []));
  const nodes = history.tasks.map((task) => {
    const spans = taskSpans.get(task.name) ?? [];
    const status = spans.at(-1)?.status;
    if (!status || status === "skipped") return { ...task, caption: status ?? "not started", tone: "idle" as const };
    const changed = spans.some((span) => span.changed);
    const word = status === "done" ? (changed ? "changed" : "no changes") : status;
    return { ...task, caption: `${word}, ${took(task.name)}`, tone: taskTone({ status, changed }) };
  });
  const path = critical.map((task) => {
    const [slowest] = byTimeTaken(steps.get(task) ?? []);
    const step = slowest && html`${slowest.title} ${soft(tight(`(${formatDuration(slowest.took)})`))}`;
    return [tight(task), tight(took(task)), step];
  });
  return html`<div class="pair">${section("Graph", graph(nodes, critical))}<div class="stack">
    ${section("Critical path", table(["Task", "Took", "Its longest step"], path))}
    ${section("Time in gates", gateTable(history))}</div></div>`;
}
