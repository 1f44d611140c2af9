import type { ASTNode } from "@marcbachmann/cel-js";
import { InvalidInput, messageOf, StepFailed } from "../../errors.ts";
import { celEnvironment } from "./functions.ts";
import { during, type Evaluation, fromCel, toCel } from "./values.ts";

/** A name that an expression reads, with the key under it where that is written out: `params.level`. */
export interface Reference {
  name: string;
  key?: string;
}

export interface Expression {
  source: string;
  references: Reference[];
  run(names: unknown): unknown;
}

const parsed = new Map<string, Expression>();
const summaryOf = (error: unknown) => (error as { summary?: string }).summary ?? messageOf(error);
const oneLine = (source: string) => source.trim().replace(/\s+/g, " ");

/** Throws a SyntaxError that says what is wrong. */
export function parseExpression(source: string): Expression {
  const known = parsed.get(source);
  if (known) return known;
  try {
    const program = celEnvironment().parse(source);
    const references: Reference[] = [];
    collect(program.ast, [], references);
    const { error } = program.check();
    if (error) throw error;
    const expression = { source: oneLine(source), references, run: program as Expression["run"] };
    parsed.set(source, expression);
    return expression;
  } catch (error) {
    throw new SyntaxError(`bad expression \`${oneLine(source)}\`: ${summaryOf(error)}`);
  }
}

const BINDING_MACROS = new Set(["all", "exists", "exists_one", "map", "filter", "bind"]);

function collect(node: ASTNode, bound: string[], found: Reference[]): void {
  const isFree = (name: string) => !bound.includes(name) && name !== "cel" && !celEnvironment().hasVariable(name);
  const visit = (children: ASTNode[], names = bound) => children.forEach((child) => collect(child, names, found));
  switch (node.op) {
    case "value":
      return;
    case "id":
      if (isFree(node.args)) found.push({ name: node.args });
      return;
    case ".":
    case ".?":
    case "[]":
    case "[?]": {
      const [owner, field] = node.args;
      const key = typeof field === "string" ? field : field.op === "value" ? field.args : undefined;
      if (owner.op === "id" && isFree(owner.args) && typeof key === "string") {
        const mayBeAbsent = node.op.includes("?") && owner.args === "groups";
        found.push(mayBeAbsent ? { name: owner.args } : { name: owner.args, key });
      } else visit(typeof field === "string" ? [owner] : [owner, field]);
      return;
    }
    case "call": {
      const before = found.length;
      visit(node.args[1]);
      // `has(groups.x)` asks whether there is such a group, so its absence is no mistake.
      const asked = node.args[0] === "has" ? found[before] : undefined;
      if (asked?.name === "groups") delete asked.key;
      return;
    }
    case "rcall": {
      const [method, receiver, [first, ...rest]] = node.args;
      visit([receiver]);
      if (first?.op === "id" && BINDING_MACROS.has(method)) visit(rest, [...bound, first.args]);
      else visit(node.args[2]);
      return;
    }
    case "!_":
    case "-_":
      return visit([node.args]);
    default:
      return visit(node.args.flat());
  }
}

/** Plain JSON. Throws NotKnown or NotYet for a value that is not to hand, and otherwise a StepFailed. */
export function evaluate(expression: Expression, evaluation: Evaluation): unknown {
  const own: Evaluation = {
    names: evaluation.names,
    around: evaluation.around,
    since: evaluation.since,
    secret: false,
  };
  try {
    return during(own, () => {
      const result = expression.run(toCel(own.names));
      return fromCel(result, own.secret ? (text) => own.around.addSecret(text) : undefined);
    });
  } catch (error) {
    throw own.missed ?? failure(expression, error, own.secret);
  } finally {
    evaluation.secret ||= own.secret;
  }
}

function failure({ source }: Expression, error: unknown, secret: boolean): Error {
  if (error instanceof StepFailed || error instanceof InvalidInput) return error;
  const summary = summaryOf(error);
  const missingKey = /^No such key: (.*)/.exec(summary)?.[1];
  // A parser's message quotes a piece of its input, which redaction would not know.
  const cause = secret && !missingKey ? "it failed on a secret value" : summary;
  return new StepFailed(`\`${source}\`: ${cause}`, { reason: "expression", missingKey });
}

export function holds(expression: Expression, evaluation: Evaluation): boolean {
  const value = evaluate(expression, evaluation);
  if (typeof value === "boolean") return value;
  throw new StepFailed(`\`${expression.source}\` must be true or false`, { reason: "expression" });
}
