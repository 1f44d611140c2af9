import { statSync } from "node:fs";
import { describeProblem, type Position, type Problem } from "../errors.ts";
import { readText } from "../source/text.ts";
import { printError } from "./print.ts";
import { bold, cyan, dim, red } from "./style.ts";
import { clean, count, hang, linesOf, paragraphs } from "./text.ts";

const SECRET_WORD = /pass|pwd|secret|token|credential|auth|private|key|cert|stringData|:\/\/[^/\s]*@|-----BEGIN/i;
const OPAQUE_VALUE = /[A-Za-z0-9+=]{24,}|\b[a-z0-9]{6}\.[a-z0-9]{16}\b/;
const WIDTH = 110;

const depthOf = (line: string) => line.search(/\S/);

/** Judges the line, and the keys that it is nested under. */
function mayHoldSecret(lines: string[], index: number): boolean {
  const line = lines[index] ?? "";
  if (SECRET_WORD.test(line) || OPAQUE_VALUE.test(line)) return true;
  if (lines.some((other) => /\bkind["']?: *["']?Secret\b/.test(other))) return true;
  // A parameter's default lies beside its `secret: true`.
  if (/\bdefault\b/.test(line) && lines.some((other) => /\bsecret: *true/.test(other))) return true;
  let depth = depthOf(line) + (line.trimStart().startsWith("- ") ? 1 : 0);
  for (const above of lines.slice(0, index).reverse()) {
    if (depthOf(above) === -1 || depthOf(above) >= depth || above.trimStart().startsWith("#")) continue;
    if (SECRET_WORD.test(above)) return true;
    depth = depthOf(above);
  }
  return false;
}

function sourceLines(file: string): string[] {
  try {
    // A pipe has been read already, and a second read would hang.
    return statSync(file).isFile() ? readText(file).split("\n") : [];
  } catch {
    return [];
  }
}

function excerpt(lines: string[], { line, column }: Position): string[] {
  const source = line === undefined ? undefined : lines[line - 1];
  if (line === undefined || !source?.trim() || mayHoldSecret(lines, line - 1)) return [];
  const show = (text: string) => clean(text).replaceAll("\t", " ");
  const start = (column ?? 1) - 1;
  const from = start > WIDTH - 30 ? start - 40 : 0;
  const before = (from > 0 ? "…" : "") + show(source.slice(from, start));
  const after = show(source.slice(start, from + WIDTH));
  const quoted = `  ${dim(`${line} |`)} ${before}${after}${source.length > from + WIDTH ? "…" : ""}`;
  if (column === undefined) return [quoted];
  const word = /^("[^"]*"|'[^']*'|[^\s:,\]}]+)/.exec(after)?.[0] ?? " ";
  const gutter = dim(`${" ".repeat(String(line).length)} |`);
  return [quoted, `  ${gutter} ${" ".repeat(before.length)}${red("^".repeat(word.length))}`];
}

export function formatProblems(problems: Problem[]): string {
  const files = new Map<string, string[]>();
  const linesIn = (file: string) => files.get(file) ?? files.set(file, sourceLines(file)).get(file) ?? [];
  // A long hint, such as a list of all valid keys, is given once.
  const firstWith = new Map(problems.map(({ hint }, index) => [hint, index] as const).reverse());
  const isNews = (hint: string, index: number) => hint.length <= WIDTH || firstWith.get(hint) === index;
  const blocks = problems.map(({ message, at, hint }, index) => [
    ...linesOf(clean(describeProblem({ message, at }))).map(bold),
    ...(at?.line === undefined ? [] : excerpt(linesIn(at.file), at)),
    ...(hint && isNews(hint, index) ? hang(`  ${cyan("hint:")} `, linesOf(clean(hint))) : []),
  ]);
  return paragraphs([...blocks, problems.length > 1 ? [`${count(problems.length, "problem")}.`] : []]);
}

export function printProblems(problems: Problem[]): void {
  printError(formatProblems(problems));
}
