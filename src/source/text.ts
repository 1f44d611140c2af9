import { readFileSync, statSync } from "node:fs";
import { InvalidInput, messageOf, type Position } from "../errors.ts";
import { describeBytes, limits } from "./limits.ts";

const READ_FAULTS: Record<string, string> = {
  ENOENT: "no such file",
  ENOTDIR: "no such file",
  EISDIR: "this is a folder, not a file",
  EACCES: "no permission to read this",
};

/** Runs a file system call on a user's path, and turns its failure into a message about that path. */
export function reading<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const known = READ_FAULTS[(error as NodeJS.ErrnoException).code ?? ""];
    throw new InvalidInput({ message: known ?? `cannot be read: ${messageOf(error)}`, at: { file: path } });
  }
}

export function checkSize(bytes: number, limit: number, file: string, hint?: string): void {
  if (bytes <= limit) return;
  const message = `the file holds ${describeBytes(bytes)}, and the limit is ${describeBytes(limit)}`;
  throw new InvalidInput({ message, at: { file }, hint });
}

/** A user's text file, with no byte order mark and with LF line ends. */
export function readText(path: string, limit: number = limits.fileBytes): string {
  const { size } = reading(path, () => statSync(path));
  checkSize(size, limit, path);
  const bytes = reading(path, () => readFileSync(path));
  return normalizeText(bytes, path);
}

export function normalizeText(bytes: Uint8Array, name: string): string {
  checkSize(bytes.length, limits.fileBytes, name);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    const lossy = new TextDecoder().decode(bytes);
    const at = positionAt(lossy, lossy.indexOf("\uFFFD"), name);
    throw new InvalidInput({ message: "this is not UTF-8 text", at, hint: "save the file as UTF-8" });
  }
}

export function positionAt(text: string, offset: number, file: string): Position {
  let line = 1;
  let start = 0;
  for (let end = text.indexOf("\n"); end !== -1 && end < offset; end = text.indexOf("\n", start)) {
    line++;
    start = end + 1;
  }
  return { file, line, column: offset - start + 1 };
}
