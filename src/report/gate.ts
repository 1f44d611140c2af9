import type { Finding } from "../errors.ts";
import type { Verdict } from "../readiness/index.ts";
import { formatFindings } from "./findings.ts";
import { print, printError, printJson, printTable } from "./print.ts";
import { dim, green, red, yellow } from "./style.ts";
import { oneLine } from "./text.ts";

/** A gate that passes sooner than this prints only its ending, and a busy one a line this often. */
const QUIET_MS = 1000;

export interface Identity {
  kind: string;
  namespace?: string;
  name: string;
}

export interface GateEnding extends Verdict {
  objects: Identity[];
  findings: Finding[];
}

interface GateProgress {
  text: string;
  findings?: Finding[];
}

const label = ({ verdict }: Verdict) => (verdict === "ready" ? green : verdict === "failed" ? red : yellow)(verdict);

/** Progress goes to standard error, and the ending to standard output. */
export function createGateReporter(format: string) {
  let latest: GateProgress | undefined;
  let timer: NodeJS.Timeout | undefined;
  let said: string | undefined;
  let causes = "";

  function show(): void {
    timer = undefined;
    const { text = "", findings = [] } = latest ?? {};
    if (text !== said) printError(`${dim("waiting")} ${oneLine(text)}`);
    said = text;
    const now = findings.map(({ summary }) => summary).join();
    if (now !== causes && findings.length > 0) printError(formatFindings(findings));
    causes = now;
  }

  return {
    progress(progress: GateProgress): void {
      latest = progress;
      timer ??= setTimeout(show, QUIET_MS).unref();
    },
    warn: (text: string): void => printError(`${yellow("warning")} ${oneLine(text)}`),
    end(ending: GateEnding): void {
      clearTimeout(timer);
      if (format === "json") return printJson(ending);
      print(`${label(ending)}: ${oneLine(ending.reason)}`);
      if (ending.findings.length > 0) print(`\n${formatFindings(ending.findings)}`);
    },
  };
}

export function printVerdicts(each: (Identity & Verdict)[], overall: Verdict, format: string): void {
  if (format === "json") {
    printJson(
      each.map(({ kind, namespace = "", name, verdict, reason }) => ({ kind, namespace, name, verdict, reason })),
    );
    if (each.length === 0) printError(overall.reason);
    return;
  }
  const rows = each.map(({ kind, namespace = "", name, verdict, reason }) => [verdict, kind, namespace, name, reason]);
  if (rows.length > 0) printTable(["VERDICT", "KIND", "NAMESPACE", "NAME", "REASON"], rows);
  if (rows.length !== 1 || overall.verdict !== each[0]?.verdict) print(`${label(overall)}: ${oneLine(overall.reason)}`);
}

export function printDiagnosis(findings: Finding[], format: string): void {
  if (format === "json") printJson(findings);
  else print(findings.length > 0 ? formatFindings(findings) : "No fault found.");
}
