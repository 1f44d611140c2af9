import type { PlanState } from "../../engine/plan-types.ts";
import { type Entry, entryOf, type Listing, listingsOf } from "../plan-view.ts";
import { count } from "../text.ts";
import { type Content, html, type Markup } from "./markup.ts";
import { badge, entry, onHosts, type Tone } from "./parts.ts";

const OPEN_LINES = 14;
const DIFF_TONES: Record<string, Tone> = { "+": "good", "-": "bad", "@": "wait" };

export const STATE_TONES: Record<PlanState, Tone> = {
  change: "change",
  fails: "bad",
  waits: "wait",
  deferred: "wait",
  unknown: "idle",
  passes: "good",
  right: "good",
  skipped: "idle",
};

function listing({ kind, lines }: Listing, open: boolean): Markup {
  const toneOf = (line: string) => (kind === "diff" ? DIFF_TONES[line.charAt(0)] : undefined);
  const text = html`<pre>${lines.map((line) => html`<span class="${toneOf(line)}">${line}</span>`)}</pre>`;
  if (open && lines.length <= OPEN_LINES) return text;
  const summary = `${kind === "diff" ? "diff, " : ""}${count(lines.length, "line")}`;
  return html`<details><summary>${summary}</summary>${text}</details>`;
}

/** A page leaves nothing out: what text cuts or folds is one click away. */
export function stepEntry(step: Entry, offline: boolean, labels: Partial<Record<PlanState, string>> = {}): Markup {
  const { state, label, title, hosts, provisional, remarks, listings, shown, folded } = step;
  const others: Content =
    folded.length > 0 &&
    html`<details><summary>host by host</summary>
      ${folded.map((line) => stepEntry(entryOf({ offline }, [line], true), offline, labels))}</details>`;
  return entry(badge(`${labels[state] ?? label}${provisional ? "*" : ""}`, STATE_TONES[state]), [
    title,
    onHosts(hosts),
    shown && remarks.map((remark) => html`<p class="soft">${remark}</p>`),
    shown && listingsOf(shown, true).map((full) => listing(full, listings.length > 0)),
    others,
  ]);
}
