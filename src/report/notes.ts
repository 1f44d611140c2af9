import type { Note } from "../action.ts";
import { groupNotes } from "./outcome.ts";
import { cyan, green, type Paint, plain, yellow } from "./style.ts";
import { clean, hang, linesOf } from "./text.ts";

export const NOTE_KINDS: Record<Note["kind"], { label: string; paint: Paint }> = {
  info: { label: "Note", paint: plain },
  warning: { label: "Warning", paint: yellow },
  found: { label: "Found", paint: cyan },
  fixed: { label: "Fixed", paint: green },
  left: { label: "Left", paint: yellow },
};

/** By kind: what was found, then what was fixed, then what was left. */
export function noteLines(notes: (Note & { host?: string })[]): string[] {
  const grouped = groupNotes(notes);
  return Object.entries(NOTE_KINDS).flatMap(([kind, { label, paint }]) =>
    grouped.filter((note) => note.kind === kind).flatMap(({ text }) => hang(paint(`${label}: `), linesOf(clean(text)))),
  );
}
