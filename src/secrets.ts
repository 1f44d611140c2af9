import { type Span, TextIndex } from "./source/text-index.ts";
import { isRecord } from "./source/values.ts";

const HIDDEN = "«secret»";
const LABELLED = /«secret:([^«»]+)»/g;

/** Secrets that tools print, known by their shape; and what stands for one that is hidden already. */
const SHAPES = new RegExp(
  [
    /«secret(?::[^«»]+)?»/,
    /-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/,
    /(?<![\w.-])[a-z0-9]{6}\.[a-z0-9]{16}(?![\w-]|\.\w)/, // a bootstrap token
    /(?<=certificate[- ]?[kK]ey[:=\s"']{1,4})[0-9a-f]{64}/,
    /(?<=client-key-data"?: "?)[\w+/=]+/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "g",
);

/** Each line of a longer secret is one too, unless it is too short to give anything away. */
const SHORTEST_LINE = 12;

/** The values that must reach no log, journal or plan. */
export class Secrets {
  /** Each with the label under which a later sitting will know it again, if it will. */
  private readonly labels = new Map<string, string | undefined>();
  private readonly byLabel = new Map<string, string>();
  private readonly index = new TextIndex();

  add(value: string, label?: string): void {
    if (value.trim() === "") return;
    const labelled = label !== undefined && !this.byLabel.has(label) && this.labels.get(value) === undefined;
    if (labelled) this.byLabel.set(label, value);
    if (!labelled && this.labels.has(value)) return;
    this.labels.set(value, labelled ? label : undefined);
    this.index.add(value);
    const lines = value.split("\n").filter((line) => line.trim().length >= SHORTEST_LINE);
    for (const part of [value, ...lines]) this.add(part.trim());
  }

  /** Every text in a value. */
  addAll(value: unknown, label?: string): void {
    if (typeof value === "string") this.add(value, label);
    if (typeof value !== "object" || value === null) return;
    for (const [key, item] of Object.entries(value)) this.addAll(item, label && `${label}.${key}`);
  }

  has(text: string): boolean {
    return this.labels.has(text);
  }

  hide(text: string): string {
    const spans = this.index.spansIn(text);
    SHAPES.lastIndex = 0;
    for (let shape = SHAPES.exec(text); shape; shape = SHAPES.exec(text)) spans.push([shape.index, SHAPES.lastIndex]);
    let hidden = "";
    let done = 0;
    for (const [start, end] of spans.sort(firstAndLongest)) {
      if (end <= done) continue;
      // Of two secrets that overlap, the rest of the second goes too.
      hidden += start < done ? HIDDEN : text.slice(done, start) + this.markOf(text.slice(start, end));
      done = end;
    }
    return hidden + text.slice(done);
  }

  /** A copy without secrets. The values of its own `spared` keys are names, which hold none. */
  hideIn<T>(value: T, spared?: Set<string>): T {
    return mapTexts(value, (text) => this.hide(text), spared);
  }

  /** Undoes `hideIn`; undefined if a secret in it is not known now. */
  restore<T>(value: T): T | undefined {
    let whole = true;
    const restored = mapTexts(value, (text) => {
      const filled = text.replace(LABELLED, (_, label: string) => this.byLabel.get(label) ?? HIDDEN);
      whole &&= !filled.includes(HIDDEN);
      return filled;
    });
    return whole ? restored : undefined;
  }

  private markOf(secret: string): string {
    const label = this.labels.get(secret);
    return secret.startsWith("«secret") ? secret : label ? `«secret:${label}»` : HIDDEN;
  }
}

const firstAndLongest = (a: Span, b: Span) => a[0] - b[0] || b[1] - a[1];

function mapTexts<T>(value: T, change: (text: string) => string, spared?: Set<string>): T {
  if (typeof value === "string") return change(value) as T;
  if (Array.isArray(value)) return value.map((item: unknown) => mapTexts(item, change, spared)) as T;
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, spared?.has(key) ? item : mapTexts(item, change)]);
  return Object.fromEntries(entries) as T;
}
