import type { PlanLine, PlanState } from "../../engine/plan-types.ts";
import { hostsOf, sharedTitle, stepKey, withoutHost } from "../hosts.ts";
import { taskViews } from "../plan-view.ts";
import { count, groupBy } from "../text.ts";
import { stepEntry } from "./entries.ts";
import type { History, Span } from "./history.ts";
import { type Content, html } from "./markup.ts";
import { badge, entry, onHosts, soft } from "./parts.ts";

const LABELS = { change: "changed", fails: "failed", unknown: "cut short" };

const stateOf = ({ status }: Span): PlanState =>
  status === "failed" ? "fails" : status === "stopped" || status === "unfinished" ? "unknown" : "change";

/** What the run changed or tried to, shown as its plan showed it. */
export function changes({ tasks, spans }: History): Content {
  const made = spans.filter(({ kind, intent, status }) => kind !== "undo" && (intent ?? status === "changed"));
  const same = groupBy(made, (span) =>
    [span.task, span.title, stateOf(span), span.intent?.summary, span.intent?.detail, span.intent?.diff].join("\n"),
  );
  const lines = [...same.values()].map((group): PlanLine => {
    const [{ task, title, host, intent }] = group;
    const { summary, detail, diff } = intent ?? {};
    const hosts = [...new Set(group.flatMap((span) => span.host ?? []))];
    const state = stateOf(group[0]);
    return { task, step: withoutHost(title, host), hosts, state, changes: true, title, summary, detail, diff };
  });
  return taskViews({ tasks, lines, offline: false }, false).map(
    ({ name, entries }) =>
      entries.length > 0 &&
      html`<details class="task" open><summary><b>${name}</b> ${soft(count(entries.length, "step"))}</summary>
        ${entries.map((step) => stepEntry(step, false, LABELS))}</details>`,
  );
}

export function undone({ spans }: History): Content {
  const done = spans.filter(({ kind, status }) => kind === "undo" && status === "changed");
  const groups = groupBy(done, stepKey);
  return [...groups.values()].map((group) =>
    entry(badge("undone", "undo"), [sharedTitle(group), onHosts(hostsOf(group)), soft(` (${group[0].task})`)]),
  );
}
