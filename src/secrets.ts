import { isRecord } from "./source/values.ts";

const HIDDEN = "«secret»";
const LABELLED = /«secret:([^«»]+)»/g;

/** Secrets that tools print, known by their shape. */
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/.source;
const SHAPES = [
  /(?<![\w.-])[a-z0-9]{6}\.[a-z0-9]{16}(?![\w-]|\.\w)/, // a bootstrap token
  /(?<=certificate[- ]?[kK]ey[:=\s"']{1,4})[0-9a-f]{64}/,
  /(?<=client-key-data"?: "?)[\w+/=]+/,
].map(({ source }) => source);

/** A secret this short would be found inside other words, so it is hidden only where it stands alone. */
const SHORT = 6;
/** Each line of a longer secret is one too, unless it is too short to give anything away. */
const SHORTEST_LINE = 12;
/** A regular expression has a size limit, so a longer secret is looked for as plain text. */
const LONG = 200;
/** The search is built again once this share of the secrets is newer than it. */
const NEW_SHARE = 1 / 32;

/** The values that must reach no log, journal or plan. */
export class Secrets {
  /** Each with the label under which a later sitting will know it again, if it will. */
  private readonly labels = new Map<string, string | undefined>();
  private readonly byLabel = new Map<string, string>();
  private search = searchFor([]);
  /** Added since the search was built. Building it for each of thousands would take quadratic time. */
  private newer: string[] = [];

  add(value: string, label?: string): void {
    if (value.trim() === "") return;
    const labelled = label !== undefined && !this.byLabel.has(label) && this.labels.get(value) === undefined;
    if (labelled) this.byLabel.set(label, value);
    if (!labelled && this.labels.has(value)) return;
    this.labels.set(value, labelled ? label : undefined);
    this.newer.push(value);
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
    const { long, pattern } = this.searchIn(text);
    const mark = (secret: string) => {
      const label = this.labels.get(secret);
      return secret.startsWith("«secret") ? secret : label ? `«secret:${label}»` : HIDDEN;
    };
    return long.reduce((rest, secret) => rest.replaceAll(secret, () => mark(secret)), text).replace(pattern, mark);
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

  private searchIn(text: string): Search {
    const occurs = (secret: string) => text.includes(secret);
    if (this.newer.length > this.labels.size * NEW_SHARE) {
      this.search = searchFor([...this.labels.keys()]);
      this.newer = [];
    }
    return this.newer.some(occurs) ? searchFor([...this.labels.keys()].filter(occurs)) : this.search;
  }
}

interface Search {
  long: string[];
  pattern: RegExp;
}

function searchFor(secrets: string[]): Search {
  const values = secrets.toSorted((a, b) => b.length - a.length);
  const literals = values
    .filter(({ length }) => length <= LONG)
    .map((value) => {
      const escaped = value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
      return value.length < SHORT ? `(?<![A-Za-z0-9])${escaped}(?![A-Za-z0-9])` : escaped;
    });
  const pattern = new RegExp(["«secret(?::[^«»]+)?»", PRIVATE_KEY, ...literals, ...SHAPES].join("|"), "g");
  return { long: values.filter(({ length }) => length > LONG), pattern };
}

function mapTexts<T>(value: T, change: (text: string) => string, spared?: Set<string>): T {
  if (typeof value === "string") return change(value) as T;
  if (Array.isArray(value)) return value.map((item: unknown) => mapTexts(item, change, spared)) as T;
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, spared?.has(key) ? item : mapTexts(item, change)]);
  return Object.fromEntries(entries) as T;
}
