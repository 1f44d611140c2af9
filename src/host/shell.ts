import { StepFailed } from "../errors.ts";
import type { Command, CommandResult } from "./types.ts";

export const VARIABLE_NAME = /^[A-Za-z_][A-Za-z0-9_]*$/;
const SHOWN_LINES = 30;
const SHOWN_CHARACTERS = 4000;

/** One POSIX shell word that stands for exactly this text. */
export function quote(text: string): string {
  if (text.includes("\0")) throw new StepFailed("a script or a value for a command cannot hold a NUL character");
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** A command that prints exactly these bytes. printf is built into the shell, so `ps` shows nothing. */
function printing(content: string | Uint8Array): string {
  const octal = (character: string) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const bytes = Buffer.from(content).toString("latin1");
  return `printf '${bytes.replace(/[^\n -~]|['%\\]|^-/g, octal)}'`;
}

/** The command as text for a shell that reads its standard input. Run it in a subshell. */
export function programOf({ script, env = {}, stdin }: Omit<Command, "signal">): string {
  const exports = Object.entries(env).map(([name, value]) => {
    if (!VARIABLE_NAME.test(name)) throw new StepFailed(`${JSON.stringify(name)} is no name for a shell variable`);
    return `export ${name}=${quote(value)}; `;
  });
  const program = `${exports.join("")}set -e; eval ${quote(script)}`;
  return stdin === undefined ? program : `${printing(stdin)} 2>/dev/null | (${program})`;
}

/** The end of what a command printed, cut at line ends so that no part of a secret outlives its masking. */
export function endOfOutput({ stdout, stderr }: Pick<CommandResult, "stdout" | "stderr">): string {
  function end(text: string): string {
    const whole =
      text.length > SHOWN_CHARACTERS ? text.slice(-SHOWN_CHARACTERS).replace(/^.*\n(?=.)|^\S*/, "…\n") : text;
    return whole.trimEnd().split("\n").slice(-SHOWN_LINES).join("\n");
  }
  return [end(stdout), end(stderr)].filter(Boolean).join("\n");
}

/** The result of one of our own scripts. A failure becomes "cannot DOING: the cause". */
export function succeeded(result: CommandResult, doing: string): CommandResult {
  if (result.exit === 0) return result;
  const cause = endOfOutput({ stdout: "", stderr: result.stderr }) || `exit ${result.exit}`;
  throw new StepFailed(`cannot ${doing}: ${cause}`, { reason: "command", exit: result.exit });
}

/** `key=value` lines. Other lines are skipped, and the last value of a key wins. */
export function parsePairs(text: string): Record<string, string> {
  const pairs = [...text.matchAll(/^([^=\s]+)=(.*)$/gm)];
  return Object.fromEntries(pairs.map(([, key = "", value = ""]) => [key, value]));
}
