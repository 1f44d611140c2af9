import { createInterface, type Interface } from "node:readline";
import { Refused } from "../errors.ts";
import { drawFooter, write } from "./output.ts";
import { clean } from "./text.ts";

/** Questions go to standard error, so `keelhaul run … | tee log` can still ask. */
export function canAsk(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** The next line typed, or undefined if the input ends first. */
function ask(prompt: string, reader: Interface): Promise<string | undefined> {
  drawFooter([]);
  write(process.stderr, clean(prompt));
  return new Promise<string | undefined>((resolve) => {
    reader.once("line", resolve);
    reader.once("close", () => resolve(undefined));
    reader.on("error", () => resolve(undefined));
  }).finally(() => reader.close());
}

/** True only for "y" or "yes". The end of input and an abort are "no". */
export async function confirm(question: string, signal?: AbortSignal): Promise<boolean> {
  while (!signal?.aborted && !process.stdin.readableEnded) {
    // The terminal stays in its ordinary mode, so Ctrl-C is still a signal.
    const reader = createInterface({ input: process.stdin, terminal: false, signal });
    const answer = await ask(`${question} [y/N] `, reader);
    if (answer === undefined) {
      write(process.stderr, "\n");
      return false;
    }
    if (/^\s*y(es)?\s*$/i.test(answer)) return true;
    if (/^\s*(no?)?\s*$/i.test(answer)) return false;
    write(process.stderr, "Please answer yes or no.\n");
  }
  return false;
}

/** Reads a line without showing it. */
export async function askPassword(prompt: string): Promise<string> {
  const reader = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
  reader.once("SIGINT", () => {
    reader.close();
    process.kill(process.pid, "SIGINT");
  });
  const password = await ask(`${prompt.trimEnd()} `, reader);
  write(process.stderr, "\n");
  if (password === undefined) throw new Refused("No password was given.");
  return password;
}
