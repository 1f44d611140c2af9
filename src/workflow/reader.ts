import type { z } from "zod";
import type { Action } from "../action.ts";
import { InvalidInput, messageOf, type Position, type Problem } from "../errors.ts";
import { type Inventory, selectHosts } from "../inventory/index.ts";
import type { YamlDocument } from "../source/yaml.ts";
import { type Expression, parseExpression } from "./expression/expression.ts";
import { constant, isTemplated, parseText, parseValue, referencesOf, type Template } from "./expression/template.ts";
import { explain, type Path, valueAt } from "./issues.ts";
import { checkReferences, type Visible } from "./references.ts";
import type { Sources } from "./sources.ts";
import type { Workflow } from "./types.ts";

export interface Library {
  actions: Map<string, Action>;
  sources: Sources;
  /** Absent when a workflow is checked alone: then hosts and groups are not. */
  inventory?: Inventory;
}

/** Reads the parts of one workflow file, and collects every mistake on the way. */
export class Reader {
  readonly problems: Problem[] = [];
  readonly document: YamlDocument;
  readonly workflow: Workflow;
  readonly library: Library;

  constructor(document: YamlDocument, workflow: Workflow, library: Library) {
    this.document = document;
    this.workflow = workflow;
    this.library = library;
  }

  at(path: Path): unknown {
    return valueAt(this.document.value, path);
  }

  complain(path: Path, message: string, hint?: string, part?: "key"): void {
    this.problems.push({ message, hint, at: this.document.positionOf(path, part) });
  }

  /** Keeps what `work` throws as a mistake at this path. */
  attempt<T>(path: Path, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof InvalidInput)) this.complain(path, messageOf(error));
      else for (const problem of error.problems) this.adopt(path, problem);
      return undefined;
    }
  }

  adopt(path: Path, problem: Problem): void {
    if (problem.at?.line) this.problems.push(problem);
    else this.complain(path, `${problem.at ? `${problem.at.file}: ` : ""}${problem.message}`, problem.hint);
  }

  check(schema: z.ZodType, value: unknown, path: Path, siblings: string[] = []): void {
    // Most schemas are used a few times here, too few to pay for compiling them.
    const { error } = schema.safeParse(value, { jitless: true });
    for (const issue of error ? explain(error, { schema, value, unfilled: true, siblings }) : []) {
      this.complain([...path, ...issue.path], issue.message, issue.hint, issue.onKey ? "key" : undefined);
    }
  }

  /** A bare condition. */
  condition(path: Path, visible?: Visible): Expression | undefined {
    const source = this.at(path);
    if (typeof source !== "string" && typeof source !== "boolean") return undefined;
    if (typeof source === "string" && source.trimStart().startsWith("${{")) {
      this.complain(path, "this is already an expression", "leave out the ${{ }}");
      return undefined;
    }
    const expression = this.attempt(path, () => parseExpression(String(source)));
    if (expression && visible) checkReferences(this, expression.references, visible, () => this.position(path));
    return expression;
  }

  /** A value with `${{ }}` in it. `leaf` may take a part over. */
  template(path: Path, visible?: Visible, leaf?: (value: unknown, path: Path) => Template | undefined): Template {
    const read = (value: unknown, inner: Path) => leaf?.(value, inner) ?? this.scalar(value, inner, visible);
    return this.attempt(path, () => parseValue(this.at(path), read, path)) ?? constant(undefined);
  }

  scalar(value: unknown, path: Path, visible?: Visible, asText = false): Template | undefined {
    if (typeof value === "number" || typeof value === "boolean") {
      const written = this.document.sourceOf(path) ?? String(value);
      if (asText) return constant(written);
      // A leading zero means octal to kubectl, and nobody writes 0644 to mean 644.
      return constant(/^0[0-7]+$/.test(written) ? Number.parseInt(written, 8) : value);
    }
    if (!isTemplated(value)) return undefined;
    const template = this.attempt(path, () => parseText(value, asText)) ?? constant(value);
    if (visible) checkReferences(this, referencesOf(template), visible, () => this.position(path));
    return template;
  }

  /** Checks the host patterns that are written out. */
  patterns(path: Path): void {
    const { inventory } = this.library;
    const value = this.at(path);
    if (Array.isArray(value)) return value.forEach((_, index) => this.patterns([...path, index]));
    if (inventory && typeof value === "string" && !isTemplated(value)) {
      this.attempt(path, () => selectHosts(inventory, value));
    }
  }

  position(path: Path): Position {
    return this.document.positionOf(path);
  }
}
