import { Pair, type ParsedNode, Scalar, YAMLMap, YAMLSeq } from "yaml";

/** Tabs, other control characters and unusual line breaks. */
const UNUSUAL_CHARACTER = /[^\n -~\u00A1-\u2027\u202A-\uFEFE]/;
const DEEPEST = 50;
/** YAML allows a key 1024 characters. */
const LONGEST_KEY = 1000;
/** The indentation at a document's end. */
const END = -1;

const SPACES = / */y;
const LINE_END = / *(?:(?<![^ \n])#.*)?\n/y;
const DOCUMENT_START = /---(?=[ \n])/y;
const DASH = /-(?=[ \n])/y;
const COLON = /:(?=[ \n])/y;
const PLAIN_START = /(?!---|\.\.\.)(?:[^-?:,[\]{}#&*!|>'"%@` \n]|-[^ \n,[\]{}])/y;
const PLAIN_END = /:[ \n]| #|\n/g;
const PLAIN_END_IN_FLOW = /:[ \n,[\]{}]| #|[\n,[\]{}]/g;
const SINGLE_QUOTED = /'[^'\n]*(?:''[^'\n]*){0,1000}'/y;
const DOUBLE_QUOTED = /"[^"\\\n]*(?:\\["\\/bfnrt][^"\\\n]*){0,1000}"/y;
const BLOCK_HEADER = /[|>]-? *\n/y;
const FOLD = /^([^ \n].*)\n(\n*)(?=[^ \n])/gm;

class NotSimple extends Error {}

/**
 * The nodes that the yaml package would make, for the YAML that nearly all files keep to: maps, lists, scalars on one
 * line, and `|` and `>` blocks. It is several times quicker. Anything else, and any mistake, gives undefined.
 */
export function readSimpleYaml(text: string): ParsedNode[] | undefined {
  if (UNUSUAL_CHARACTER.test(text)) return undefined;
  try {
    return new SimpleYaml(text.endsWith("\n") ? text : `${text}\n`).documents();
  } catch (error) {
    if (error instanceof NotSimple) return undefined;
    throw error;
  }
}

function expect(condition: unknown): asserts condition {
  if (!condition) throw new NotSimple();
}

function placed(node: Scalar | YAMLMap | YAMLSeq, start: number): ParsedNode {
  node.range = [start, start, start];
  return node as ParsedNode;
}

function scalarAt(start: number, type: Scalar.Type, source: string): ParsedNode {
  const scalar = new Scalar(source);
  scalar.type = type;
  scalar.source = source;
  return placed(scalar, start);
}

/** Each method that reads a block leaves `at` on the next line with content, and `indent` at that line's column. */
class SimpleYaml {
  private readonly text: string;
  private at = 0;
  private lineStart = 0;
  private indent = END;

  constructor(text: string) {
    this.text = text;
  }

  documents(): ParsedNode[] {
    const roots: ParsedNode[] = [];
    for (this.skipToContent(); ; this.nextLine()) {
      if (this.indent !== END) roots.push(this.block(END, 0));
      expect(this.indent === END);
      if (!this.skip(DOCUMENT_START)) return roots;
    }
  }

  private block(parentIndent: number, depth: number): ParsedNode {
    expect(depth < DEEPEST);
    const { at: start } = this;
    const column = start - this.lineStart;
    if (this.sees(DASH)) return this.list(column, depth);
    const isKey = !"[{|>".includes(this.text.charAt(start)) && this.scalar(PLAIN_END) && this.sees(COLON);
    this.at = start;
    return isKey ? this.map(column, depth) : this.inline(parentIndent, depth);
  }

  private list(column: number, depth: number): ParsedNode {
    const list = new YAMLSeq();
    const start = this.at;
    do {
      this.at++;
      this.skip(SPACES);
      list.items.push(this.block(column, depth + 1));
    } while (this.indent === column && this.sees(DASH));
    expect(this.indent <= column);
    return placed(list, start);
  }

  private map(column: number, depth: number): ParsedNode {
    const map = new YAMLMap();
    const start = this.at;
    do map.items.push(new Pair(this.key(PLAIN_END), this.value(column, depth + 1)));
    while (this.indent === column);
    expect(this.indent < column);
    return placed(map, start);
  }

  private key(plainEnd: RegExp): ParsedNode {
    const start = this.at;
    const key = this.scalar(plainEnd);
    expect(this.at - start < LONGEST_KEY && this.skip(COLON));
    this.skip(SPACES);
    return key;
  }

  private value(column: number, depth: number): ParsedNode {
    if (!this.sees(LINE_END)) return this.inline(column, depth);
    const start = this.at;
    this.nextLine();
    const isBelow = this.indent > column || (this.indent === column && this.sees(DASH));
    if (!isBelow) return scalarAt(start, "PLAIN", "");
    const below = this.block(column, depth);
    // The yaml package has its own ideas of where such a scalar ends.
    expect(!(below instanceof Scalar));
    return below;
  }

  private inline(parentIndent: number, depth: number): ParsedNode {
    if (this.sees(BLOCK_HEADER)) return this.blockScalar(parentIndent);
    const node = this.flow(parentIndent, depth, PLAIN_END);
    this.nextLine();
    return node;
  }

  private flow(parentIndent: number, depth: number, plainEnd = PLAIN_END_IN_FLOW): ParsedNode {
    const start = this.at;
    const opening = this.text[start];
    if (opening !== "[" && opening !== "{") return this.scalar(plainEnd);
    expect(depth < DEEPEST);
    const closing = opening === "[" ? "]" : "}";
    const collection = opening === "[" ? new YAMLSeq() : new YAMLMap();
    do {
      this.at++;
      if (this.nextInFlow(parentIndent) === closing) break;
      if (collection instanceof YAMLSeq) collection.items.push(this.flow(parentIndent, depth + 1));
      else collection.items.push(new Pair(this.key(PLAIN_END_IN_FLOW), this.flow(parentIndent, depth + 1)));
    } while (this.nextInFlow(parentIndent) === ",");
    expect(this.text[this.at++] === closing);
    return placed(collection, start);
  }

  private nextInFlow(parentIndent: number): string | undefined {
    if (this.sees(LINE_END)) {
      this.nextLine();
      expect(this.indent > parentIndent);
    } else this.skip(SPACES);
    return this.text[this.at];
  }

  private scalar(plainEnd: RegExp): ParsedNode {
    const { text, at: start } = this;
    if (this.sees(PLAIN_START)) {
      plainEnd.lastIndex = start;
      this.at = plainEnd.exec(text)?.index ?? text.length;
      while (text[this.at - 1] === " ") this.at--;
      return scalarAt(start, "PLAIN", text.slice(start, this.at));
    }
    if (this.skip(SINGLE_QUOTED)) {
      return scalarAt(start, "QUOTE_SINGLE", text.slice(start + 1, this.at - 1).replaceAll("''", "'"));
    }
    expect(this.skip(DOUBLE_QUOTED));
    return scalarAt(start, "QUOTE_DOUBLE", JSON.parse(text.slice(start, this.at)) as string);
  }

  private blockScalar(parentIndent: number): ParsedNode {
    const { text, at: start } = this;
    this.skip(BLOCK_HEADER);
    const lines: string[] = [];
    let margin: number | undefined;
    while (this.at < text.length) {
      const line = text.slice(this.at, text.indexOf("\n", this.at));
      const indent = line.search(/[^ ]/);
      margin ??= indent;
      if (indent === -1) expect(line.length <= margin);
      else if (indent < margin) break;
      lines.push(line.slice(margin));
      this.at += line.length + 1;
    }
    expect(margin && margin > parentIndent);
    this.skipToContent();
    while (lines.at(-1) === "") lines.pop();
    const content = lines.join("\n") + (text[start + 1] === "-" ? "" : "\n");
    if (text[start] === "|") return scalarAt(start, "BLOCK_LITERAL", content);
    const folded = content.replace(FOLD, (_, line: string, blanks: string) => line + (blanks || " "));
    return scalarAt(start, "BLOCK_FOLDED", folded);
  }

  private nextLine(): void {
    expect(this.skip(LINE_END));
    this.skipToContent();
  }

  private skipToContent(): void {
    do this.lineStart = this.at;
    while (this.skip(LINE_END));
    const isEnd = this.at === this.text.length || this.sees(DOCUMENT_START);
    this.skip(SPACES);
    this.indent = isEnd ? END : this.at - this.lineStart;
  }

  private sees(pattern: RegExp): boolean {
    pattern.lastIndex = this.at;
    return pattern.test(this.text);
  }

  private skip(pattern: RegExp): boolean {
    const found = this.sees(pattern);
    if (found) this.at = pattern.lastIndex;
    return found;
  }
}
