/** A text this short would be found inside other words, so it counts only where it stands alone. */
const HEAD = 6;

export type Span = [start: number, end: number];

const isInWord = (character = "") => /[A-Za-z0-9]/.test(character);

/** Five bits of each character, so that the number holds the last HEAD of them. */
const rolled = (head: number, code: number) => ((head << 5) ^ code) & 0x3fffffff;

/** Finds many texts at once. Neither adding one nor a search takes longer for those that are there already. */
export class TextIndex {
  private readonly texts = new Set<string>();
  /** The lengths of the texts, by how they begin. */
  private readonly lengths = new Map<number, Set<number>>();
  private readonly short = new Set<number>();

  add(text: string): void {
    this.texts.add(text);
    if (text.length < HEAD) return void this.short.add(text.length);
    let head = 0;
    for (let at = 0; at < HEAD; at++) head = rolled(head, text.charCodeAt(at));
    this.lengths.set(head, (this.lengths.get(head) ?? new Set<number>()).add(text.length));
  }

  /** Every place where one stands, in no order. They may overlap. */
  spansIn(text: string): Span[] {
    const spans: Span[] = [];
    const look = (start: number, end: number) => {
      if (start >= 0 && end <= text.length && this.texts.has(text.slice(start, end))) spans.push([start, end]);
    };
    for (let at = 0, head = 0; this.lengths.size > 0 && at < text.length; at++) {
      head = rolled(head, text.charCodeAt(at));
      const lengths = this.lengths.get(head);
      if (lengths) for (const length of lengths) look(at + 1 - HEAD, at + 1 - HEAD + length);
    }
    for (let at = 0; this.short.size > 0 && at < text.length; at++) {
      if (isInWord(text[at - 1])) continue;
      for (const length of this.short) if (!isInWord(text[at + length])) look(at, at + length);
    }
    return spans;
  }
}
