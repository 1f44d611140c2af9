import { within } from "../async.ts";
import { StepFailed } from "../errors.ts";
import { Dropped, type Session } from "./session.ts";
import { endOfOutput, quote } from "./shell.ts";

const LOGIN_TIMEOUT = 30_000;
const PROMPT = "keelhaul-sudo-password:";

export interface Sudo {
  /** Gives sudo a terminal of its own, for `requiretty`. */
  terminal: boolean;
  /** Called only if sudo asks. */
  password(): string | undefined;
}

/** sudo stood in the way. "password" and "terminal" can be cured by another try. */
export class SudoRefused extends Error {
  readonly lacks?: "password" | "terminal" | "right-password";

  constructor(message: string, lacks?: SudoRefused["lacks"]) {
    super(message);
    this.lacks = lacks;
  }
}

function startOfShell(session: Session, sudo?: Sudo): string {
  // With a command after it, setsid leads no process group, so it does not fork.
  const inner = `${session.endOfFrame("0")}; setsid sh; exit`;
  const plain = `exec sh -c ${quote(inner)}`;
  if (!sudo) return plain;
  const asRoot = `exec sudo -H -S -p ${PROMPT} sh -c ${quote(inner)}`;
  const onTerminal =
    `SHELL=/bin/sh exec script -qec ${quote(`${asRoot} <&3 >&4 2>&5 3<&- 4>&- 5>&-`)} /dev/null ` +
    "3<&0 4>&1 5>&2 </dev/null >/dev/null";
  return `if [ "$(id -u)" = 0 ]; then ${plain}; else ${sudo.terminal ? onTerminal : asRoot}; fi`;
}

/** Takes a shell that has answered to one that leads its own process group, as root if `sudo` is given. */
export async function logIn(session: Session, sudo: Sudo | undefined, signal: AbortSignal): Promise<void> {
  const refusal = new AbortController();
  const { stdin, stderr } = session.child;
  let answered = 0;
  function answerPrompt() {
    if (session.complaints().split(PROMPT).length - 1 <= answered) return;
    try {
      if (answered++ > 0) throw new SudoRefused("sudo did not accept the password", "right-password");
      const password = sudo?.password();
      if (password === undefined) throw new SudoRefused("sudo wants a password", "password");
      stdin.write(`${password}\n`);
    } catch (error) {
      refusal.abort(error);
    }
  }
  async function start(limited: AbortSignal) {
    await session.exchange(startOfShell(session, sudo), AbortSignal.any([limited, refusal.signal]));
    stderr.off("data", answerPrompt);
    await session.prepare(limited);
  }

  stderr.on("data", answerPrompt);
  try {
    await within(LOGIN_TIMEOUT, start, signal);
  } catch (error) {
    await session.close();
    if (error === refusal.signal.reason || signal.aborted) throw error;
    await session.lastWords();
    const said = endOfOutput({ stdout: "", stderr: session.complaints().replaceAll(PROMPT, "") });
    if (!said && error instanceof Dropped) throw error;
    if (/\btty\b/.test(said) && !sudo?.terminal) throw new SudoRefused(said, "terminal");
    if (sudo?.terminal) throw new SudoRefused(`sudo has requiretty, and giving it a terminal failed: ${said}`);
    throw new StepFailed(`cannot start a shell${sudo ? " as root" : ""}: ${said || "no answer"}`);
  }
}
