import { Composer, type CST, isScalar, isSeq, Lexer, LineCounter, type ParsedNode, Parser, type YAMLError } from "yaml";
import { InvalidInput, type Position, type Problem } from "../errors.ts";
import { limits } from "./limits.ts";
import type { YamlVersion } from "./scalars.ts";
import { checkSize } from "./text.ts";
import { TOO_DEEP, ValueBuilder, type YamlFile } from "./yaml-values.ts";

export type YamlPath = readonly (string | number)[];

export interface YamlDocument {
  value: unknown;
  /** Where a value (the default) or its key stands; for an absent path, its nearest ancestor. Follows aliases. */
  positionOf(path: YamlPath, part?: "key" | "value"): Position;
  /** An unquoted scalar as written, so that 1.30 and 0644 can be kept. */
  sourceOf(path: YamlPath): string | undefined;
}

const MOST_PROBLEMS = 100;

/** The documents of a file, without the empty ones. Throws every mistake at once. */
export function parseYaml(text: string, file: string, { version }: { version: YamlVersion }): YamlDocument[] {
  checkSize(text.length, limits.sourceBytes, file, "a large dump can be read as JSON");
  const lines = new LineCounter();
  const locate = (offset: number): Position => {
    const { line, col } = lines.linePos(offset);
    return { file, line, column: col };
  };
  const state: YamlFile = { version, problems: [], aliasValues: 0, locate };
  const documents: YamlDocument[] = [];
  // The failsafe schema leaves every scalar as text, for scalars.ts to read.
  const composer = new Composer({ schema: "failsafe", uniqueKeys: false, merge: false, resolveKnownTags: false });
  for (const { contents, errors } of composer.compose(tokens(text, lines, state), true, text.length)) {
    if (errors.length > 0) {
      state.problems.push(...syntaxProblems(errors, text, state));
      continue;
    }
    const builder = new ValueBuilder(state);
    const value = builder.build(contents);
    if (contents && value !== null) documents.push(toDocument(value, contents, builder, state));
  }
  if (state.problems.length > 0) throw new InvalidInput(state.problems.slice(0, MOST_PROBLEMS));
  return documents;
}

/** Feeds the parser by hand, to refuse deep nesting before anything recurses into it. */
function* tokens(text: string, lines: LineCounter, file: YamlFile): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let strays = 0;
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === "error" && ++strays > MOST_PROBLEMS) return;
    }
    // The stack also holds the document and the scalar being read.
    if (parser.stack.length > limits.nesting + 2) {
      throw new InvalidInput({ message: TOO_DEEP, at: file.locate(parser.offset) });
    }
  }
  yield* parser.end();
}

/** One problem a line: the parser's later complaints about a line follow from its first. */
function syntaxProblems(errors: YAMLError[], text: string, file: YamlFile): Problem[] {
  const byLine = new Map<number | undefined, Problem>();
  for (const error of errors) {
    const [offset] = error.pos;
    const at = file.locate(offset);
    if (byLine.has(at.line)) continue;
    const end = text.indexOf("\n", offset);
    const line = text.slice(offset - (at.column ?? 1) + 1, end === -1 ? undefined : end);
    // The parser quotes the text that it stumbled on, which may be a password.
    const message = error.message.replace(/(?<=stream|document|characters): .*/s, "");
    byLine.set(at.line, { message, at, hint: syntaxHint(error, line) });
    if (byLine.size === MOST_PROBLEMS) break;
  }
  return [...byLine.values()];
}

function syntaxHint({ code }: YAMLError, line: string): string | undefined {
  if (code === "TAB_AS_INDENT" || /^ *\t/.test(line)) return "indent with spaces";
  if (line.includes("\u00A0")) return "this line holds a no-break space: type a plain one";
  if (line.startsWith("```")) return "remove the Markdown fence";
  if (/:\s+!/.test(line)) return "put the whole value in quotes if it starts with !";
  if (code === "BLOCK_AS_IMPLICIT_KEY") return 'check the indentation, and quote a value that holds ": "';
  if (line.includes("{{")) return "quote a value that holds {{ }}";
  return undefined;
}

function toDocument(value: unknown, root: ParsedNode, builder: ValueBuilder, file: YamlFile): YamlDocument {
  function find(path: YamlPath): { node: ParsedNode; key?: ParsedNode; exact: boolean } {
    let node = root;
    let key: ParsedNode | undefined;
    for (const step of path) {
      const entry = builder.entries.get(node)?.get(String(step));
      const child = isSeq(node) ? node.items[Number(step)] : entry && (entry.value ?? entry.key);
      if (!child) return { node, key, exact: false };
      node = builder.resolve(child);
      key = entry?.key;
    }
    return { node, key, exact: node !== key };
  }
  return {
    value,
    positionOf(path, part = "value") {
      const { node, key } = find(path);
      return file.locate((part === "key" && key ? key : node).range[0]);
    },
    sourceOf(path) {
      const { node, exact } = find(path);
      return exact && isScalar(node) && node.type === "PLAIN" ? node.source : undefined;
    },
  };
}
