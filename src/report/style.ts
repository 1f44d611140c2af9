import { clean } from "./text.ts";

export function takesColour(stream: NodeJS.WriteStream): boolean {
  return Boolean(stream.isTTY) && !process.env.NO_COLOR && process.env.TERM !== "dumb";
}

export type Paint = (text: string) => string;

const paint =
  (on: number, off: number): Paint =>
  (text) =>
    text && takesColour(process.stdout) ? `\x1b[${on}m${text}\x1b[${off}m` : text;

export const plain: Paint = (text) => text;
export const bold = paint(1, 22);
export const dim = paint(2, 22);
export const red = paint(31, 39);
export const green = paint(32, 39);
export const yellow = paint(33, 39);
export const cyan = paint(36, 39);

// oxlint-disable-next-line no-control-regex
const OWN_COLOURS = /(\x1b\[(?:1|2|22|31|32|33|36|39)m)/;

/** Like `clean`, but the colours above stay. */
export function cleanKeepingColour(text: string): string {
  return text
    .split(OWN_COLOURS)
    .map((part, index) => (index % 2 === 1 ? part : clean(part)))
    .join("");
}
