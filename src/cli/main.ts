import { CommanderError } from "commander";
import { InvalidInput, messageOf, Refused, StepFailed } from "../errors.ts";
import { flushOutput, outputWasLost, printError } from "../report/print.ts";
import { EXIT } from "./exit-codes.ts";
import { createProgram } from "./program.ts";

const interruption = new AbortController();

function onSignal(signal: NodeJS.Signals): void {
  // A closing terminal or a supervisor may signal twice; only a person's second Ctrl-C cuts the undos short.
  if (interruption.signal.aborted && signal === "SIGINT") {
    printError("Left at once. `keelhaul resume` finishes the run, and `keelhaul undo` puts back what it still owes.");
    process.exit(EXIT.interrupted);
  }
  interruption.abort(new Error("interrupted"));
}

async function pointToRun(word: string): Promise<void> {
  const { builtInNames } = await import("../workflow/sources.ts");
  if (builtInNames().includes(word)) printError(`${word} is a workflow: try \`keelhaul run ${word}\``);
}

async function exitCodeOf(error: unknown): Promise<number> {
  if (error instanceof CommanderError) {
    if (error.code === "commander.unknownCommand") await pointToRun(process.argv[2] ?? "");
    return error.exitCode === 0 ? EXIT.done : EXIT.invalid;
  }
  if (interruption.signal.aborted) return EXIT.interrupted;
  if (error instanceof InvalidInput) {
    (await import("../report/problems.ts")).printProblems(error.problems);
    return EXIT.invalid;
  }
  const isExpected =
    error instanceof Refused || error instanceof StepFailed || (error instanceof Error && "syscall" in error);
  printError(error instanceof Error && !isExpected ? (error.stack ?? error.message) : messageOf(error));
  return error instanceof Refused ? EXIT.refused : EXIT.failed;
}

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, onSignal);

async function main(): Promise<never> {
  let code: number = EXIT.done;
  try {
    await createProgram(interruption.signal, (result) => (code = result)).parseAsync();
  } catch (error) {
    code = await exitCodeOf(error);
  }
  await flushOutput();
  process.exit(code === EXIT.done && outputWasLost() ? EXIT.failed : code);
}

// Should Node run out of work before the command has ended, that must not pass for success.
process.exitCode = EXIT.failed;
void main();
