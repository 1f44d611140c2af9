import { InvalidInput, type Position } from "../errors.ts";

export interface Word {
  text: string;
  column: number;
}

/** Splits a host's line as Ansible does: quotes and backslashes as in a shell, and any bare # starts a comment. */
export function splitWords(line: string, at: Position): Word[] {
  const words: Word[] = [];
  let word: Word | undefined;
  let quote: Word | undefined;
  for (let index = 0; index < line.length; index++) {
    const char = line.charAt(index);
    if (!quote && char === "#") break;
    if (!quote && /\s/.test(char)) {
      word = undefined;
      continue;
    }
    if (!word) {
      word = { text: "", column: index + 1 };
      words.push(word);
    }
    const next = line.charAt(index + 1);
    if (char === "\\" && (!quote || (quote.text === '"' && (next === '"' || next === "\\")))) {
      if (next === "") {
        const message = "a host's line cannot go on after a backslash";
        throw new InvalidInput({ message, at: { ...at, column: index + 1 } });
      }
      word.text += next;
      index++;
    } else if (char === quote?.text) quote = undefined;
    else if (!quote && (char === '"' || char === "'")) quote = { text: char, column: index + 1 };
    else word.text += char;
  }
  if (quote) throw new InvalidInput({ message: "this quote is never closed", at: { ...at, column: quote.column } });
  return words;
}
