import { z } from "zod";
import type { ReadContext, Result } from "../../action.ts";
import { StepFailed } from "../../errors.ts";
import { endOfOutput, parsePairs, VARIABLE_NAME } from "../../host/shell.ts";
import type { CommandResult } from "../../host/types.ts";
import { describeBytes, limits } from "../../source/limits.ts";
import { isRecord } from "../../source/values.ts";
import { scalarText } from "./fields.ts";

const SUMMARY_LENGTH = 70;

/** What `run` and `probe` share. */
export const scriptOptions = {
  env: z
    .record(z.string().regex(VARIABLE_NAME, "expected a name for a shell variable"), scalarText)
    .optional()
    .describe("Values for the script, as environment variables"),
  stdin: scalarText.optional().describe("The script's standard input"),
  parse: z.enum(["json", "pairs"]).optional().describe("Puts standard output, as JSON or key=value lines, in outputs"),
};

type Format = z.infer<typeof scriptOptions.parse>;

export function firstLine(script: string): string {
  const [first = "", ...rest] = script.split("\n").filter((line) => /^\s*[^\s#]/.test(line));
  const line = first.trim();
  return rest.length > 0 || line.length > SUMMARY_LENGTH ? `${line.slice(0, SUMMARY_LENGTH)} …` : line;
}

function failure(message: string, command: string, result: CommandResult): StepFailed {
  return new StepFailed(message, { reason: "command", command, exit: result.exit, output: endOfOutput(result) });
}

export function checkExit(command: string, result: CommandResult): CommandResult {
  if (result.exit !== 0) throw failure(`the command exited with ${result.exit}`, command, result);
  return result;
}

function parsed(command: string, result: CommandResult, format: Format): Record<string, unknown> {
  if (format === "pairs") return parsePairs(result.stdout);
  try {
    const value: unknown = JSON.parse(result.stdout);
    return isRecord(value) ? value : { value };
  } catch {
    if (result.exit !== 0) return {};
    throw failure("the command's output is not JSON", command, result);
  }
}

export function stepResult(command: string, result: CommandResult, format: Format, context: ReadContext): Result {
  const { exit, stdout } = result;
  if (result.truncated && Buffer.byteLength(stdout) >= limits.keptOutputBytes) {
    const tooMuch = `the command printed more than the limit of ${describeBytes(limits.keptOutputBytes)}`;
    if (format) throw failure(`${tooMuch}, so its output cannot be parsed`, command, result);
    context.note({ kind: "warning", text: `${tooMuch}, so its step has no stdout` });
    return { exit, outputs: { truncated: true } };
  }
  return { exit, stdout, ...(format && { outputs: parsed(command, result, format) }) };
}
