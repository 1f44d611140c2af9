import { createHash } from "node:crypto";
import type { Note } from "../../action.ts";
import type { Leftover } from "../../engine/events.ts";
import type { Finding } from "../../errors.ts";
import { causeLabel } from "../findings.ts";
import { describeLeftovers, LEFTOVER_HEADINGS } from "../leftovers.ts";
import { NOTE_KINDS } from "../notes.ts";
import { groupNotes } from "../outcome.ts";
import { type Content, html, Markup } from "./markup.ts";
import { STYLES } from "./styles.ts";

/** The page's colours, by meaning. */
export type Tone = "good" | "change" | "bad" | "wait" | "undo" | "idle";

/** No script runs and nothing is fetched; the one style sheet is allowed by its hash. */
export function page(title: string, body: Content): string {
  const hash = createHash("sha256").update(STYLES).digest("base64");
  const policy = new Markup(`default-src 'none'; style-src 'sha256-${hash}'; base-uri 'none'; form-action 'none'`);
  return html`<!doctype html>
    <html lang="en">
    <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${title}</title>
    <style>${new Markup(STYLES)}</style>
    </head>
    <body><main>${body}</main></body>
    </html>
    `.source;
}

const isEmpty = (content: Content): boolean => (Array.isArray(content) ? content.every(isEmpty) : !content);

/** A section with nothing to say is left out. */
export const section = (heading: string, body: Content, tone?: Tone): Content =>
  !isEmpty(body) && html`<section class="${tone}"><h2>${heading}</h2>${body}</section>\n`;

export const badge = (label: string, tone: Tone): Markup => html`<span class="badge ${tone}">${label}</span>`;

export const soft = (content: Content): Markup => html`<span class="soft">${content}</span>`;

export const pre = (text?: string): Content => Boolean(text?.trim()) && html`<pre>${text?.trimEnd()}</pre>`;

export const onHosts = (hosts: string): Content => hosts && html` ${soft("on")} <code class="hosts">${hosts}</code>`;

export const list = (items: Content[], style?: "chain"): Content =>
  items.length > 0 && html`<ul class="${style}">${items.map((item) => html`<li>${item}</li>`)}</ul>`;

export function fields(values: Record<string, Content>): Content {
  const filled = Object.entries(values).filter(([, value]) => !isEmpty(value));
  return filled.length > 0 && html`<dl>${filled.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

export function table(header: string[], rows: Content[][]): Content {
  const row = (cells: Content[]) => html`<tr>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>\n`;
  const head = html`<tr>${header.map((name) => html`<th>${name}</th>`)}</tr>`;
  return rows.length > 0 && html`<table>${head}${rows.map(row)}</table>`;
}

export const tight = (text: string): Markup => html`<span class="tight">${text}</span>`;

export function header(title: string, status: Markup, subtitle: string, figures: [string | number, string][]): Markup {
  return html`<header><h1>${title} ${status}</h1><p class="soft">${subtitle}</p>
    <div class="figures">${figures.map(([value, label]) => html`<div><b>${value}</b>${label}</div>`)}</div></header>`;
}

export function findingCard(finding: Finding): Markup {
  const { summary, chain, evidence, fix } = finding;
  return html`<div class="finding"><h3>${badge(causeLabel(finding), "bad")} ${summary}</h3>
    ${fields({ Symptom: list(chain, "chain"), Evidence: list(evidence), Fix: pre(fix) })}</div>`;
}

export const leftoverSections = (leftovers: Leftover[]): Content =>
  (["owed", "kept"] as const).map((state) => {
    const items = describeLeftovers(leftovers, state).map(({ what, why }) => html`${what}<br>${soft(why)}`);
    return section(LEFTOVER_HEADINGS[state], list(items), state === "owed" ? "bad" : "change");
  });

export const entry = (label: Markup, body: Content): Markup =>
  html`<div class="entry"><div>${label}</div><div>${body}</div></div>\n`;

const NOTE_TONES: Record<Note["kind"], Tone> = {
  info: "idle",
  warning: "change",
  found: "wait",
  fixed: "good",
  left: "change",
};

export const notesSection = (notes: (Note & { host?: string })[]): Content =>
  section(
    "Notes",
    groupNotes(notes).map(({ kind, text }) => entry(badge(NOTE_KINDS[kind].label, NOTE_TONES[kind]), text)),
  );
