import { formatDuration } from "../duration.ts";
import type { EventOf, Failure } from "../engine/events.ts";
import { field, formatFindings } from "./findings.ts";
import { hostsOf, sharedTitle } from "./hosts.ts";
import { formatLeftovers } from "./leftovers.ts";
import { noteLines } from "./notes.ts";
import { groupFailures, nextCommands, shownFor, showValue, STATUS_WORDS } from "./outcome.ts";
import { bold, cyan, dim, green, red, yellow } from "./style.ts";
import { clean, count, hang, indent, linesOf, oneLine, paragraphs, reveal } from "./text.ts";

const COMMAND_LINES = 12;
const OUTPUT_LINES = 20;

const block = (text: string) => (text ? [text] : []);

function failureLines(group: [Failure, ...Failure[]]): string[] {
  const [{ task, source, message, command, exit, output, findings = [], tolerated }] = group;
  const script = command ? linesOf(reveal(command)) : [];
  const printed = output?.trim() ? linesOf(clean(output)) : [];
  const hosts = hostsOf(group);
  const several = hosts !== group[0].host;
  const example = shownFor(group);
  const whose = example ? dim(` (shown for ${oneLine(example)})`) : "";
  const moreScript = script.length - COMMAND_LINES;
  const moreOutput = printed.length - OUTPUT_LINES;
  return [
    bold(red(oneLine(`✖ ${task ? `${task}: ` : ""}${sharedTitle(group)}`))),
    ...indent([
      ...field(several ? "Hosts" : "Host", hosts ? [oneLine(hosts) + whose] : []),
      ...field("Error", linesOf(clean(message))),
      ...field("Source", source ? [oneLine(source)] : []),
      ...field("Command", [
        ...script.slice(0, COMMAND_LINES),
        ...(moreScript > 0 ? [dim(`… ${count(moreScript, "more line")}`)] : []),
      ]),
      ...field("Exit", exit === undefined || message.includes(` ${exit}`) ? [] : [String(exit)]),
      ...field("Output", [
        ...(moreOutput > 0 ? [dim(`… ${count(moreOutput, "earlier line")}`)] : []),
        ...printed.slice(-OUTPUT_LINES),
      ]),
      ...(tolerated ? [yellow(`The run went on without ${several ? "these hosts" : "this host"}.`)] : []),
    ]),
    ...(findings.length > 0 ? ["", formatFindings(findings)] : []),
  ];
}

function verdict(end: EventOf<"run-finished">, start?: EventOf<"run-started">): string {
  const paint = end.status === "done" ? green : end.status === "failed" ? red : yellow;
  const what = start ? `${start.sitting === "undo" ? "undo of " : ""}${start.workflow}, ` : "";
  const changes = end.changes === 0 ? "no changes" : count(end.changes, "change");
  const facts = [
    ...(start?.sitting === "undo" ? [] : [changes]),
    ...(start ? [formatDuration(end.time - start.time)] : []),
  ];
  return `${bold(paint(`${STATUS_WORDS[end.status]}:`))} ${oneLine(`${what}${facts.join(" in ")} (run ${end.run})`)}`;
}

export interface Sitting {
  start?: EventOf<"run-started">;
  notes: EventOf<"note">[];
  stateDir?: string;
}

/** What ends a run's text. The last lines are those that the reader needs most. */
export function formatSummary(end: EventOf<"run-finished">, { start, notes, stateDir }: Sitting): string {
  const outputs = Object.entries(end.outputs).flatMap(([name, value]) =>
    hang(`  ${oneLine(name)}: `, linesOf(clean(showValue(value ?? null)))),
  );
  const next = nextCommands(end, start, stateDir);
  const secrets = start?.invocation.secretParams ?? [];
  const askAgain = next.length > 0 && secrets.length > 0;
  return paragraphs([
    noteLines(notes),
    outputs.length > 0 ? [bold("Outputs:"), ...outputs] : [],
    ...groupFailures(end.failures).map(failureLines),
    block(formatLeftovers(end.leftovers)),
    end.approvals.flatMap((question) => hang(yellow("Waiting for approval: "), linesOf(clean(question)))),
    [
      verdict(end, start),
      ...next.flatMap(({ purpose, command }) => [`${purpose}:`, `  ${cyan(command)}`]),
      ...(askAgain ? [dim(`Secret parameters are not stored; give them again: ${oneLine(secrets.join(", "))}`)] : []),
    ],
  ]);
}
