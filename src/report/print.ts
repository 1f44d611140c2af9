import { drawFooter, write } from "./output.ts";
import { bold, cleanKeepingColour, takesColour } from "./style.ts";
import { clean, oneLine, toJson } from "./text.ts";

export { flushOutput, outputWasLost } from "./output.ts";

function printOn(stream: NodeJS.WriteStream, text: string): void {
  const safe = takesColour(stream) ? cleanKeepingColour(text) : clean(text);
  drawFooter([]);
  write(stream, safe.endsWith("\n") ? safe : `${safe}\n`);
}

export function print(text: string): void {
  printOn(process.stdout, text);
}

export function printError(text: string): void {
  printOn(process.stderr, text);
}

export function printJson(value: unknown): void {
  write(process.stdout, `${toJson(value, 2)}\n`);
}

export function printTable(header: string[], rows: string[][]): void {
  const table = [header, ...rows].map((row) => row.map(oneLine));
  const widths = header.map((_, column) => table.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const lines = table.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
  print(lines.map((line, index) => (index === 0 ? bold(line) : line)).join("\n"));
}
