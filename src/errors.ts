/** A place in a user's file. Lines and columns start at 1. */
export interface Position {
  file: string;
  line?: number;
  column?: number;
}

export interface Problem {
  message: string;
  at?: Position;
  hint?: string;
}

export function describeProblem({ message, at, hint }: Problem): string {
  const place = at ? `${[at.file, at.line, at.column].filter((part) => part !== undefined).join(":")}: ` : "";
  return `${place}${message}${hint ? ` (${hint})` : ""}`;
}

/** The user's files or arguments are wrong. Exit code 2. */
export class InvalidInput extends Error {
  readonly problems: Problem[];

  constructor(problems: Problem[] | Problem | string) {
    const list = typeof problems === "string" ? [{ message: problems }] : [problems].flat();
    super(list.map(describeProblem).join("\n"));
    this.problems = list;
  }
}

/** A lock, drift, a safety rule or a missing confirmation stands in the way. Exit code 4. */
export class Refused extends Error {}

/** One root cause, with the way from the symptom to it. */
export interface Finding {
  /** The rule that found it, such as "namespace-node-selector"; "unexplained" when no rule fits. */
  cause: string;
  /** The root cause, in one sentence. */
  summary: string;
  /** From the symptom to the root cause. */
  chain: string[];
  evidence: string[];
  /** A command that fixes it. */
  fix?: string;
}

export interface FailureDetail {
  /**
   * - `unreachable`: the host or API could not be asked, so nothing happened.
   * - `unknown-outcome`: a change was started and nobody can tell how it ended.
   */
  reason:
    | "command"
    | "unreachable"
    | "unknown-outcome"
    | "timeout"
    | "gate"
    | "api"
    | "assertion"
    | "expression"
    | "other";
  command?: string;
  exit?: number;
  /** The end of what the command printed. */
  output?: string;
  findings?: Finding[];
  /** The key that an expression looked for in vain. */
  missingKey?: string;
}

/** A step could not do its work. Exit code 1. */
export class StepFailed extends Error {
  readonly detail: FailureDetail;

  constructor(message: string, detail: FailureDetail = { reason: "other" }) {
    super(message);
    this.detail = detail;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
