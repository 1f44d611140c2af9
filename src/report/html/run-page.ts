import { formatDuration } from "../../duration.ts";
import type { EventOf, Failure, Leftover, RunEvent, RunStatus } from "../../engine/events.ts";
import { InvalidInput } from "../../errors.ts";
import { hostsOf, sharedTitle, stepKey } from "../hosts.ts";
import { groupFailures, nextCommands, shownFor, showValue, STATUS_WORDS } from "../outcome.ts";
import { clean, groupBy } from "../text.ts";
import { changes, undone } from "./changes.ts";
import { covered, type History, readHistory, type Sitting } from "./history.ts";
import { type Content, html } from "./markup.ts";
import * as parts from "./parts.ts";
import { badge, fields, list, onHosts, pre, section, soft, table, tight, type Tone } from "./parts.ts";
import { timeline } from "./timeline.ts";
import { criticalPath, timing } from "./timing.ts";

const STATUS_TONES: Record<RunStatus, Tone> = {
  done: "good",
  failed: "bad",
  refused: "bad",
  parked: "wait",
  interrupted: "change",
};

const when = (time: number) => `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;

function statusBadge({ start, end }: Sitting) {
  if (!end) return badge("No end recorded", "change");
  if (start.sitting === "undo" && end.status === "done") return badge("Undone", "undo");
  return badge(STATUS_WORDS[end.status], STATUS_TONES[end.status]);
}

const failureCards = (failures: Failure[]): Content =>
  groupFailures(failures).map((group) => {
    const [{ task, message, source, command, exit, output, findings = [], tolerated }] = group;
    const hosts = hostsOf(group);
    return html`<article><h3>${task && `${task}: `}${sharedTitle(group)}${onHosts(hosts)}</h3>
      ${fields({
        "Shown for": shownFor(group),
        Error: [clean(message), tolerated && soft(" (tolerated: the run went on)")],
        Source: source && html`<code>${source}</code>`,
        Command: pre(command),
        Exit: exit?.toString(),
        Output: pre(output && clean(output)),
      })}${findings.map(parts.findingCard)}</article>`;
  });

/** With no closing event to list them, they are the undos that were recorded and did not end. */
function outstanding({ undos, finishedSteps }: History): Leftover[] {
  return [...undos.values()]
    .filter(({ end }) => !end || end.status === "failed")
    .map(({ undo, end }) => {
      const { run, title, host } = undo;
      const when = (finishedSteps.has(undo.key) && undo.afterwards) || undo.when;
      if (when === "later") return { run, title, host, state: "kept", later: true, why: "left for a later workflow" };
      const due = when === "always" ? "its block ends" : `its block ends in ${when}`;
      return { run, title, host, state: "owed", why: end?.message ?? `due when ${due}, which is not recorded` };
    });
}

/** Without those that another run has put back since. */
function stillLeft({ undos }: History, { leftovers, time }: EventOf<"run-finished">): Leftover[] {
  const nameOf = ({ run, host, title }: Pick<Leftover, "run" | "host" | "title">) => `${run}\n${host}\n${title}`;
  const since = [...undos.values()].filter(({ end }) => end && end.status !== "failed" && end.time > time);
  const settled = new Set(since.map(({ undo }) => nameOf(undo)));
  return leftovers.filter((leftover) => !settled.has(nameOf(leftover)));
}

function brokenOff({ spans }: History, last: Sitting): Content {
  const open = spans.filter(({ status, from }) => status === "unfinished" && from >= last.from);
  const steps = [...groupBy(open, stepKey).values()];
  return [
    html`<p>The journal stops at ${when(last.start.time + last.to - last.from)}. The run was killed, or is still going.
      ${steps.length > 0 && "These steps were under way:"}</p>`,
    list(steps.map((group) => [`${group[0].task}: ${sharedTitle(group)}`, onHosts(hostsOf(group))])),
  ];
}

export function renderRunPage(events: RunEvent[]): string {
  const history = readHistory(events);
  const { sittings, spans } = history;
  const [first, last] = [sittings[0], sittings.at(-1)];
  if (!first || !last) throw new InvalidInput("The journal is empty: this run never started.");
  const { run, workflow, user, machine, invocation } = first.start;
  const { end } = last;
  const critical = criticalPath(history);
  const leftovers = end ? stillLeft(history, end) : outstanding(history);
  const counted = new Set(end?.failures.map(({ key }) => key));
  const earlier = spans.flatMap(({ failure, to }) =>
    !failure || (counted.has(failure.key) && to >= last.from) ? [] : failure,
  );
  const next = nextCommands({ run, status: "interrupted", failures: [], ...end, leftovers }, last.start);
  const changed = spans.filter(({ kind, status }) => kind !== "undo" && status === "changed");
  const valueTable = (heading: string, values: Record<string, unknown>) =>
    table(
      [heading, "Value"],
      Object.entries(values).map(([name, value]) => [tight(name), html`<code>${showValue(value ?? null)}</code>`]),
    );
  const hidden = Object.fromEntries(invocation.secretParams.map((name) => [name, "(secret)"]));
  const sittingRows = sittings.map((sitting) => [
    sitting.start.sitting,
    when(sitting.start.time),
    `${sitting.start.user} on ${sitting.start.machine}`,
    tight(formatDuration(sitting.to - sitting.from)),
    statusBadge(sitting),
  ]);
  return parts.page(`${workflow}, run ${run}`, [
    parts.header(
      workflow,
      statusBadge(last),
      `Run ${run}, started ${when(first.start.time)} by ${user} on ${machine}`,
      [
        [formatDuration(history.length), sittings.length > 1 ? `in ${sittings.length} sittings` : "in all"],
        [formatDuration(covered(spans.filter(({ kind }) => kind === "gate"))), "with a gate waiting"],
        [changed.length, "steps changed something"],
        [new Set(spans.flatMap(({ host }) => host ?? [])).size, "hosts"],
      ],
    ),
    !end && section("The run did not record its end", brokenOff(history, last), "change"),
    section("What failed", failureCards(end?.failures ?? []), "bad"),
    section("Waiting for approval", list(end?.approvals ?? []), "change"),
    parts.leftoverSections(leftovers),
    section(
      "What to do next",
      next.map(({ purpose, command }) => html`<p>${purpose}:</p>${pre(command)}`),
    ),
    parts.notesSection(history.notes),
    section("Outputs", valueTable("Name", end?.outputs ?? {})),
    section("Timeline", timeline(history, critical)),
    timing(history, critical),
    section("Failures along the way", failureCards(earlier)),
    section("Put back", undone(history)),
    section("Changes", changes(history)),
    section("Sittings", table(["Command", "Started", "By", "Took", "End"], sittingRows)),
    section("Parameters", valueTable("Name", { ...invocation.params, ...hidden })),
  ]);
}
