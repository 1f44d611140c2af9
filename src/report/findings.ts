import type { Finding } from "../errors.ts";
import { bold, cyan, dim, red } from "./style.ts";
import { clean, hang, indent, linesOf, oneLine, paragraphs } from "./text.ts";

export const causeLabel = ({ cause }: Finding): string => (cause === "unexplained" ? "Unexplained" : "Root cause");

export const field = (label: string, lines: string[]): string[] =>
  lines.length > 0 ? hang(dim(label.padEnd(10)), lines) : [];

function findingLines(finding: Finding): string[] {
  const { cause, summary, chain, evidence, fix } = finding;
  const links = chain.map((link, index) => (index === 0 ? oneLine(link) : `→ ${oneLine(link)}`));
  const proof = evidence.flatMap((item) => hang("- ", linesOf(clean(item))));
  const rule = cause === "unexplained" ? "" : ` ${dim(`[${oneLine(cause)}]`)}`;
  return [
    `${red(`${causeLabel(finding)}:`)} ${bold(oneLine(summary))}${rule}`,
    ...indent([
      ...field("Symptom", links),
      ...field("Evidence", proof),
      // Not indented further: a here-document must survive being copied.
      ...field("Fix", fix ? linesOf(clean(fix)).slice(0, 1).map(cyan) : []),
    ]),
    ...(fix ? linesOf(clean(fix)).slice(1).map(cyan) : []),
  ];
}

/** Each finding as its root cause, the chain from the symptom to it, the evidence and the fix. */
export function formatFindings(findings: Finding[]): string {
  return paragraphs(findings.map(findingLines));
}
