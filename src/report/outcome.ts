import type { Note } from "../action.ts";
import type { EventOf, Failure, Invocation, RunStatus } from "../engine/events.ts";
import { hostsOf, withoutHost } from "./hosts.ts";
import { groupBy, oneLine } from "./text.ts";

export const STATUS_WORDS: Record<RunStatus, string> = {
  done: "Done",
  failed: "Failed",
  refused: "Refused",
  parked: "Parked for approval",
  interrupted: "Interrupted",
};

const CLOCK = /(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(\.\d+)?/g;

/** Failures that differ only in host, addresses and time of day belong together. */
export function groupFailures(failures: Failure[]): [Failure, ...Failure[]][] {
  const keyOf = ({ task, title, source, message, command, output, findings, tolerated, host }: Failure) => {
    const text = [task, title, source, message, command, output, JSON.stringify(findings), tolerated].join("\n");
    return host ? withoutHost(text, host).replace(CLOCK, "") : text;
  };
  return [...groupBy(failures, keyOf).values()];
}

/** The host whose words stand for the group's, if the others' are not the very same. */
export function shownFor(group: [Failure, ...Failure[]]): string | undefined {
  const wordsOf = ({ message, command, output }: Failure) => [message, command, output].join("\n");
  return group.some((other) => wordsOf(other) !== wordsOf(group[0])) ? group[0].host : undefined;
}

/** Each note once, with the hosts that it was said of. */
export function groupNotes(notes: (Note & { host?: string })[]): Note[] {
  return [...groupBy(notes, ({ kind, text }) => `${kind} ${text}`).values()].map((group) => {
    const [{ kind, text }] = group;
    const hosts = hostsOf(group);
    return { kind, text: hosts && !text.includes(hosts) ? `${hosts}: ${text}` : text };
  });
}

export interface NextCommand {
  purpose: string;
  command: string;
}

const quote = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

type Ending = Pick<EventOf<"run-finished">, "run" | "status" | "failures" | "leftovers">;

/** What can be typed next, the likeliest first. `stateDir` is the --state-dir that the run was given, if any. */
export function nextCommands(
  { run, status, failures, leftovers }: Ending,
  start?: { sitting: string; invocation: Invocation },
  stateDir?: string,
): NextCommand[] {
  const inventory = start?.invocation.inventory;
  const place = stateDir ? ["--state-dir", stateDir] : inventory ? ["-i", inventory] : [];
  const next = (purpose: string, ...words: string[]) => ({
    purpose,
    command: oneLine(["keelhaul", ...words, ...place].map(quote).join(" ")),
  });
  const owing = new Set(leftovers.filter(({ state }) => state === "owed").map((left) => left.run));
  const undos = [...owing].map((id) => next("To put back only what is owed", "undo", id));
  const isKept = leftovers.some((left) => left.run === run && left.state === "kept" && !left.later);
  if (isKept) undos.push(next("To give up, and put back what is kept as well", "undo", run, "--kept"));
  if (status === "done" || start?.sitting === "undo") return undos;
  if (status === "parked") return [next("To approve and go on", "resume", run, "--approve"), ...undos];
  if (failures.some(({ reason }) => reason === "unknown-outcome")) {
    return [
      next("Look at the host first. If the step did not finish", "resume", run, "--rerun"),
      next("If it did finish", "resume", run, "--assume-done"),
      ...undos,
    ];
  }
  return [next(status === "interrupted" ? "To go on" : "Once the cause is fixed", "resume", run), ...undos];
}

export const showValue = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
