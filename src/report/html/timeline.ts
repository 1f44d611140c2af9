import { formatDuration } from "../../duration.ts";
import { foldHosts, sortHosts } from "../hosts.ts";
import { groupBy } from "../text.ts";
import type { History, Interval, Span, TaskSpan } from "./history.ts";
import { type Content, html, type Markup } from "./markup.ts";
import type { Tone } from "./parts.ts";
import { taskTone } from "./timing.ts";

const FULL_HEIGHT = 15;
const THIN_HEIGHT = 3;
const FULL_LANES = 30;
const BANDS = 20;
const LEAST_PERCENT = 0.2;

const LEGEND: [Tone, string][] = [
  ["change", "changed"],
  ["good", "already right, or a read"],
  ["wait", "gate"],
  ["undo", "undo"],
  ["bad", "failed"],
  ["idle", "stopped or unfinished"],
];

interface Bar extends Interval {
  tone: Tone;
  title: string;
}

function barOf({ from, to, kind, status, host, task, title }: Span): Bar {
  const tones: Partial<Record<Span["status"], Tone>> = { failed: "bad", stopped: "idle", unfinished: "idle" };
  const own = kind === "gate" ? "wait" : kind === "undo" ? "undo" : status === "changed" ? "change" : "good";
  return { from, to, tone: tones[status] ?? own, title: `${host ? `${host}, ` : ""}${task}: ${title} (${status})` };
}

/** At most eight round times. */
function ticksUpTo(length: number): number[] {
  const seconds = [0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
  const every = 1000 * (seconds.find((step) => step * 8000 >= length) ?? Math.ceil(length / 8 / 3_600_000) * 3600);
  return Array.from({ length: Math.ceil((length * 0.96) / every) }, (_, index) => index * every);
}

/** Many hosts share a label, with a thin lane each. One on which something failed keeps its name. */
function bandsOf(hosts: string[], failed: Set<string>): string[][] {
  if (hosts.length <= FULL_LANES) return hosts.map((host) => [host]);
  const size = Math.ceil(hosts.length / BANDS / 10) * 10;
  const families = groupBy(hosts, (host) => host.replace(/\d+/g, ""));
  const groups = families.size <= BANDS ? [...families.values()] : [hosts];
  const named = failed.size <= FULL_LANES ? failed : new Set<string>();
  const bands = groups.flatMap((group) =>
    Array.from({ length: Math.ceil(group.length / size) }, (_, band) =>
      group.slice(band * size, (band + 1) * size).filter((host) => !named.has(host)),
    ),
  );
  return [...sortHosts(named).map((host) => [host]), ...bands.filter((band) => band.length > 0)];
}

export function timeline(history: History, critical: string[]): Content {
  if (history.taskSpans.length + history.spans.length === 0) return false;
  const length = Math.max(1, history.length);
  const percent = (time: number) => Math.round((time / length) * 10_000) / 100;
  const ticks = ticksUpTo(length);
  const rule = (time: number, style?: string) =>
    html`<line class="${style}" x1="${percent(time)}%" x2="${percent(time)}%" y2="100%"/>`;
  const breaks = history.sittings.slice(1).map(({ from }) => rule(from, "sitting"));
  const rect = ({ from, to, tone, title }: Bar, y: number, height: number) => {
    const width = Math.max(LEAST_PERCENT, percent(to - from));
    const x = Math.min(percent(from), 100 - LEAST_PERCENT);
    return html`<rect class="${tone}" x="${x}%" y="${y}" width="${width}%" height="${height}"
      ><title>${title}, ${formatDuration(to - from)}</title></rect>`;
  };
  const band = (label: string, lanes: Bar[][], style?: string | false): Markup => {
    const height = lanes.length > 1 ? Math.max(THIN_HEIGHT, Math.floor(FULL_HEIGHT / lanes.length)) : FULL_HEIGHT;
    // Failures are drawn last, so that nothing covers them.
    const onTop = (bars: Bar[]) => bars.toSorted((a, b) => Number(a.tone === "bad") - Number(b.tone === "bad"));
    const bars = lanes.map((lane, index) => onTop(lane).map((bar) => rect(bar, index * height, height)));
    return html`<span class="${style}" title="${label}">${label}</span>
      <svg height="${lanes.length * height}">${ticks.map((time) => rule(time))}${bars}${breaks}</svg>\n`;
  };
  const axis = (heading: string) => html`<h3>${heading}</h3><svg class="axis" height="16">
    ${ticks.map((time) => html`<text x="${percent(time)}%" y="12">${time === 0 ? 0 : formatDuration(time)}</text>`)}</svg>`;

  // A resume passes through the finished tasks again, without doing them.
  const doneFirst = groupBy(
    history.taskSpans.filter(({ status }) => status === "done"),
    ({ task }) => task,
  );
  const isReplay = (span: TaskSpan) =>
    span.status === "done" && doneFirst.get(span.task)?.[0] !== span && percent(span.to - span.from) < LEAST_PERCENT;
  const ran = history.taskSpans.filter((span) => span.status !== "skipped" && !isReplay(span));
  const tasks = [...groupBy(ran, ({ task }) => task)].map(([task, spans]) => {
    const bars = spans.map((span) => ({ ...span, tone: taskTone(span), title: `${task} (${span.status})` }));
    return band(task, [bars], critical.includes(task) && "critical");
  });
  const visible = history.spans.filter(({ status }) => status !== "skipped");
  const byHost = groupBy(visible, ({ host }) => host ?? "");
  const barsOn = (host: string) => (byHost.get(host) ?? []).map(barOf);
  const failed = new Set(visible.flatMap(({ status, host }) => (status === "failed" && host ? host : [])));
  const hosts = bandsOf(sortHosts(byHost.keys()).filter(Boolean), failed).map((names) =>
    band(foldHosts(names, 2), names.map(barsOn), names.every((host) => failed.has(host)) && "bad"),
  );
  const explanation = breaks.length > 0 && "A dashed line starts a sitting; the pause before it is left out.";
  return html`<div class="legend">${LEGEND.map(([tone, label]) => html`<span class="${tone}">${label}</span>`)}
    <div>Bold tasks are on the critical path. ${explanation}</div></div>
    <div class="lanes">${axis("Tasks")}${tasks}${visible.length > 0 && axis("Hosts")}
    ${byHost.has("") && band("(cluster)", [barsOn("")])}${hosts}</div>`;
}
