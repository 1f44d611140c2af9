import { stripVTControlCharacters } from "node:util";

// Control characters but for tab and line feed, and the marks that reorder text or break its lines.
const UNSAFE = /[^\P{Cc}\t\n]|[\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

const codeOf = (character: string) => character.charCodeAt(0).toString(16).padStart(4, "0");

/** Text from elsewhere, with nothing left in it that a terminal would obey. */
export function clean(text: string): string {
  return stripVTControlCharacters(text).replace(/\r\n?/g, "\n").replace(UNSAFE, "");
}

/** For scripts and diffs, where a reviewer must see every character that is there. */
export function reveal(text: string): string {
  return text.replace(UNSAFE, (character) => `<U+${codeOf(character).toUpperCase()}>`);
}

export function oneLine(text: string): string {
  return clean(text)
    .split(/[\n\t]/)
    .map((part) => part.trim())
    .filter(Boolean)
    .join(" ");
}

/** JSON that parses to the same value and is safe to show. */
export function toJson(value: unknown, spaces?: number): string {
  return (JSON.stringify(value, null, spaces) ?? "null").replace(UNSAFE, (character) => `\\u${codeOf(character)}`);
}

export const shorten = (text: string, most: number): string =>
  text.length > most ? `${text.slice(0, most - 1)}…` : text;

export const linesOf = (text: string): string[] => text.trimEnd().split("\n");

export const indent = (lines: string[], by = "  "): string[] => lines.map((line) => (line ? by + line : line));

/** The first line after `label`, and the rest under it. */
export function hang(label: string, lines: string[]): string[] {
  const [first = "", ...rest] = lines;
  return [label + first, ...indent(rest, " ".repeat(stripVTControlCharacters(label).length))];
}

/** Joins the blocks that have lines, with a blank line between them. */
export function paragraphs(blocks: string[][]): string {
  return blocks
    .filter((block) => block.length > 0)
    .map((block) => block.join("\n"))
    .join("\n\n");
}

export const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? "" : "s"}`;

/** Groups in the order of their first members. */
export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, [T, ...T[]]> {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
