import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { InvalidInput, Refused } from "../errors.ts";

const OPENINGS = { plan: /^\s*\{[^]*?"keelhaul"\s*:\s*"plan"/, page: /^<!doctype html>/i };

/** `--out` may replace an earlier file of its kind, and never one such as the workflow or the inventory. */
export function checkOutFile(file: string, kind: keyof typeof OPENINGS): void {
  const invalid = (message: string) => new InvalidInput({ message, at: { file } });
  if (!existsSync(dirname(file))) throw invalid("cannot be written: its folder does not exist");
  const found = statSync(file, { throwIfNoEntry: false });
  if (found?.isDirectory()) throw invalid("this is a folder, and --out takes a file");
  // A plan is renamed into place, which would replace a device or a pipe. A page is written into it.
  if (found && !found.isFile() && kind === "plan") throw invalid("a plan can be saved only in a regular file");
  if (found?.isFile() && found.size > 0 && !OPENINGS[kind].test(readFileSync(file, "utf8"))) {
    throw new Refused(`Nothing was written: ${file} is not a ${kind}, and would be overwritten.`);
  }
}
