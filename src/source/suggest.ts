/** A hint such as `did you mean "needs"?`, if one of the candidates is a likely spelling of the word. */
export function suggest(word: string, candidates: Iterable<string>): string | undefined {
  const typed = fold(word);
  if (typed.length > 256) return undefined;
  let best: string | undefined;
  let bound = Math.min(3, Math.max(1, Math.floor(typed.length / 3))) + 1;
  for (const candidate of candidates) {
    if (candidate === word || Math.abs(candidate.length - typed.length) >= bound) continue;
    const edits = distance(typed, fold(candidate));
    if (edits < bound && edits < Math.max(typed.length, candidate.length)) {
      best = candidate;
      bound = edits;
    }
  }
  return best === undefined ? undefined : `did you mean ${JSON.stringify(best)}?`;
}

const fold = (word: string) => word.toLowerCase().replaceAll("-", "_");

/** Edits from one word to the other; swapping two neighbours is one edit. */
function distance(from: string, to: string): number {
  let twoBack: number[] = [];
  let previous = Array.from({ length: to.length + 1 }, (_, index) => index);
  const cell = (row: number[], index: number) => row[index] ?? Infinity;
  for (let i = 1; i <= from.length; i++) {
    const row = [i];
    for (let j = 1; j <= to.length; j++) {
      const replace = cell(previous, j - 1) + (from[i - 1] === to[j - 1] ? 0 : 1);
      const swap = from[i - 1] === to[j - 2] && from[i - 2] === to[j - 1] ? cell(twoBack, j - 2) + 1 : Infinity;
      row.push(Math.min(replace, swap, cell(previous, j) + 1, cell(row, j - 1) + 1));
    }
    [twoBack, previous] = [previous, row];
  }
  return cell(previous, to.length);
}
