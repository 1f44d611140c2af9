import { InvalidInput, type Position } from "../errors.ts";
import { limits } from "../source/limits.ts";
import { setOwn } from "../source/values.ts";
import { TOO_DEEP } from "../source/yaml-values.ts";
import { isFragileVersion, plainSetting, type Setting } from "./settings.ts";

const DIGITS = String.raw`\d+(?:_\d+)*`;
const EXPONENT = `[eE][-+]?${DIGITS}`;
const FLOAT = String.raw`(?:${DIGITS}\.(?:${DIGITS})?|\.${DIGITS})(?:${EXPONENT})?|${DIGITS}${EXPONENT}`;
const INTEGER = String.raw`0[xX](?:_?[\da-fA-F]+\b)|0[oO][0-7]+|0[bB][01]+|[1-9]\d*(?:_\d+)*|0+`;
const NUMBER = new RegExp(`[-+]?(?:${FLOAT}|${INTEGER})`, "y");
const STRING_START = /[rRuU]?(?:"""|'''|"|')/y;
const ESCAPE = /\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|U(000[\da-fA-F]{5})|([0-7]{1,3})|([\\'"abfnrtv]))/g;
const ESCAPED: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
const WORDS: Record<string, unknown> = { True: true, False: false, None: null };

/** Returned, not thrown: most values are not literals, and an inventory has thousands. */
const NO_LITERAL = Symbol("no literal");

/** Ansible reads an INI value as a Python literal if it is one, and as text otherwise. */
export function readIniValue(text: string, at: Position): Setting {
  const reader = new LiteralReader(text, at, false);
  const ansibleValue = reader.whole();
  if (ansibleValue === NO_LITERAL) return plainSetting(text, at);
  const value = reader.sawVersion ? new LiteralReader(text, at, true).whole() : ansibleValue;
  return { value, ansibleValue, text: text.slice(0, reader.offset).trim(), at };
}

class LiteralReader {
  offset = 0;
  sawVersion = false;
  private readonly text: string;
  private readonly at: Position;
  private readonly keepVersions: boolean;

  constructor(text: string, at: Position, keepVersions: boolean) {
    this.text = text;
    this.at = at;
    this.keepVersions = keepVersions;
  }

  whole(): unknown {
    const value = this.tuple(/(?=#|$)/y, 0);
    return this.text.slice(0, this.offset).trim() === "" ? NO_LITERAL : value;
  }

  private take(token: RegExp): string | undefined {
    while (this.text[this.offset] === " " || this.text[this.offset] === "\t") this.offset++;
    token.lastIndex = this.offset;
    const found = token.exec(this.text)?.[0];
    this.offset += found?.length ?? 0;
    return found;
  }

  private value(depth: number): unknown {
    if (depth > limits.nesting) throw new InvalidInput({ message: TOO_DEEP, at: this.at });
    if (this.take(/\[/y)) return this.items(/\]/y, () => this.value(depth + 1))?.items ?? NO_LITERAL;
    if (this.take(/\(/y)) return this.tuple(/\)/y, depth + 1);
    if (this.take(/\{/y)) return this.dictionary(depth + 1);
    const word = this.take(/True|False|None/y);
    if (word) return WORDS[word];
    const number = this.take(NUMBER);
    return number ? this.number(number) : this.strings();
  }

  private number(text: string): unknown {
    if (isFragileVersion(text)) {
      this.sawVersion = true;
      if (this.keepVersions) return text;
    }
    const size = Number(text.replace(/^[-+]|_/g, ""));
    return text.startsWith("-") ? 0 - size : size;
  }

  /** Values with commas between them, up to the closing token. */
  private items(close: RegExp, read: () => unknown): { items: unknown[]; hasComma: boolean } | undefined {
    const items: unknown[] = [];
    let commas = 0;
    while (this.take(close) === undefined) {
      const item = commas === items.length ? read() : NO_LITERAL;
      if (item === NO_LITERAL) return undefined;
      items.push(item);
      if (this.take(/,/y)) commas++;
    }
    return { items, hasComma: commas > 0 };
  }

  private tuple(close: RegExp, depth: number): unknown {
    const found = this.items(close, () => this.value(depth));
    if (!found) return NO_LITERAL;
    return found.items.length === 1 && !found.hasComma ? found.items[0] : found.items;
  }

  private dictionary(depth: number): unknown {
    const result: Record<string, unknown> = {};
    const found = this.items(/\}/y, () => {
      const key = this.value(depth);
      const isKey = typeof key === "string" || typeof key === "number" || typeof key === "boolean";
      if (!isKey || !this.take(/:/y)) return NO_LITERAL;
      const value = this.value(depth);
      setOwn(result, String(key), value);
      return value;
    });
    return found ? result : NO_LITERAL;
  }

  /** Python joins strings that stand side by side. */
  private strings(): unknown {
    const parts: string[] = [];
    for (let opening = this.take(STRING_START); opening; opening = this.take(STRING_START)) {
      const quote = opening.replace(/^[ru]/i, "");
      let end = this.offset;
      while (!this.text.startsWith(quote, end)) {
        if (end >= this.text.length) return NO_LITERAL;
        end += this.text[end] === "\\" ? 2 : 1;
      }
      const body = this.text.slice(this.offset, end);
      parts.push(/^r/i.test(opening) ? body : unescape(body));
      this.offset = end + quote.length;
    }
    return parts.length > 0 ? parts.join("") : NO_LITERAL;
  }
}

function unescape(body: string): string {
  return body.replace(ESCAPE, (_, byte?: string, short?: string, long?: string, octal?: string, letter?: string) => {
    if (letter) return ESCAPED[letter] ?? letter;
    return String.fromCodePoint(Number(octal ? `0o${octal}` : `0x${byte ?? short ?? long}`));
  });
}
