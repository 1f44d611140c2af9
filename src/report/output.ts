import { closeSync } from "node:fs";
import { isatty } from "node:tty";

type Stream = NodeJS.WriteStream;

// A closed pipe and a terminal that hung up: the reader has left, and nothing that anyone wanted is lost.
const READER_LEFT = new Set(["EPIPE", "EIO", "ECONNRESET"]);

const usable = new Map<Stream, boolean>();
let lastWrites: Promise<unknown>[] = [];
let lost = false;

// At exit Node restores each open terminal's mode, and crashes if one has hung up.
const terminals = [0, 1, 2].filter((descriptor) => isatty(descriptor));
process.once("exit", () => {
  for (const descriptor of terminals) if (!isatty(descriptor)) closeSync(descriptor);
});

function giveUp(stream: Stream, error: NodeJS.ErrnoException): void {
  if (!usable.get(stream)) return;
  usable.set(stream, false);
  if (READER_LEFT.has(error.code ?? "")) return;
  lost = true;
  write(process.stderr, `The output could not be written: ${error.message}\n`);
}

/** Never throws: a run must reach its undos, whatever has become of its output. */
export function write(stream: Stream, text: string): void {
  if (!usable.has(stream)) {
    usable.set(stream, true);
    stream.on("error", (error) => giveUp(stream, error));
  }
  if (!usable.get(stream)) return;
  const written = new Promise<Error | null | undefined>((resolve) => stream.write(text, resolve));
  const stop = (error?: Error | null) => error && giveUp(stream, error);
  lastWrites[stream === process.stdout ? 0 : 1] = written.then(stop, stop);
}

/** Resolves once all that was printed has left the process. */
export async function flushOutput(): Promise<void> {
  while (lastWrites.length > 0) {
    const writes = lastWrites;
    lastWrites = [];
    await Promise.all(writes);
  }
}

/** Whether output was lost to a fault, such as a full disk. Ask after `flushOutput`. */
export const outputWasLost = (): boolean => lost;

let footerHeight = 0;

/** Draws lines at the foot of the terminal, in place of those drawn before. Each must fit the terminal's width. */
export function drawFooter(lines: string[]): void {
  if (footerHeight === 0 && lines.length === 0) return;
  // The carriage return also covers what the terminal has echoed there, such as ^C.
  // The first line is erased by itself: tmux saves the screen to its history when it is erased from the very top.
  const erase = footerHeight > 0 ? `\r\x1b[${footerHeight}A\x1b[K\x1b[B\x1b[J\x1b[A` : "";
  footerHeight = lines.length;
  write(process.stdout, erase + lines.map((line) => `${line}\n`).join(""));
}
