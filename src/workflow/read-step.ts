import { hash } from "node:crypto";
import { z } from "zod";
import { isRecord } from "../source/values.ts";
import { isTemplated, referencesOf } from "./expression/template.ts";
import { keysAt, type Path, suggestKey } from "./issues.ts";
import { StepIds } from "./known-names.ts";
import { readAction } from "./read-action.ts";
import { readUses, type UsedWorkflows } from "./read-uses.ts";
import type { Reader } from "./reader.ts";
import { checkReferences, GLOBAL_NAMES, throughVariables, type Visible } from "./references.ts";
import { constructs, needs, stepOptions, undoTime } from "./schema.ts";
import type { Body, Layer, Step } from "./types.ts";

const OPTION_NAMES = Object.keys(stepOptions);
const optionsSchema = z.object({ ...stepOptions, needs: needs.optional() });
const GOES_WITH = { parallel: "hosts", tolerate: "hosts", keep_going: "hosts", as: "each" };
/** An undo is resolved when it is recorded, and these need a run around them. */
const NOT_IN_DEFER = ["id", "uses", "defer", "settle", "recover", "repeat_until", "tolerate", "exclusive"];

export class StepReader {
  private readonly reader: Reader;
  private readonly used: UsedWorkflows;

  constructor(reader: Reader, used: UsedWorkflows) {
    this.reader = reader;
    this.used = used;
  }

  steps(path: Path, visible: Visible): Step[] {
    const written = this.reader.at(path);
    if (!Array.isArray(written)) return [];
    const seen = new Map<string, number>();
    return written.flatMap((_, index) => {
      const step = this.step([...path, index], visible);
      if (!step) return [];
      const times = (seen.get(step.segment) ?? 0) + 1;
      seen.set(step.segment, times);
      return [times > 1 ? { ...step, segment: `${step.segment}.${times}` } : step];
    });
  }

  /** `ownKeys` are read by the caller: a task's `needs`, an undo's `when`. */
  step(path: Path, outer: Visible, ownKeys: string[] = []): Step | undefined {
    const { reader } = this;
    const written = reader.at(path);
    if (!isRecord(written)) return undefined;
    reader.workflow.size++;
    this.checkOptions(written, path, outer);
    const { layers, visible } = this.layers(written, path, outer);
    const option = (key: string) => (key in written ? reader.template([...path, key], visible) : undefined);
    const [name, at, exclusive, retries, timeout] = ["name", "at", "exclusive", "retries", "timeout"].map(option);
    const recover = "recover" in written ? this.steps([...path, "recover"], branch(visible)) : undefined;
    const before = visible.ids.own.length;
    const body = this.body(written, path, visible, ownKeys);
    const id = typeof written.id === "string" ? written.id : undefined;
    const innerIds = visible.ids === outer.ids ? visible.ids.own.slice(before) : [];
    if (id && outer.ids.has(id)) reader.complain([...path, "id"], `an earlier step already has the id "${id}"`);
    if (id) for (const { ids } of [outer, visible]) ids.add(id);
    const repeatUntil = reader.condition([...path, "repeat_until"], visible);
    if (!body) return undefined;
    const kind = body.kind === "action" ? body.action.name : body.kind;
    return {
      position: reader.position(path),
      segment: id ?? `${kind}-${identityOf(written)}`,
      label: labelOf(written, kind),
      secret: written.secret === true,
      id,
      name,
      layers,
      at,
      exclusive,
      recover,
      retries,
      repeatUntil,
      timeout,
      body,
      innerIds,
    };
  }

  private checkOptions(written: Record<string, unknown>, path: Path, { deferred }: Visible): void {
    const { reader } = this;
    const complain = (key: string, message: string) => reader.complain([...path, key], message, undefined, "key");
    reader.check(optionsSchema, written, path);
    for (const [key, partner] of Object.entries(GOES_WITH)) {
      if (key in written && !(partner in written)) complain(key, `\`${key}\` needs \`${partner}\` on the same step`);
    }
    for (const key of ["id", "as", "secret", "keep_going"]) {
      if (isTemplated(written[key])) complain(key, `\`${key}\` cannot be an expression`);
    }
    if (GLOBAL_NAMES.includes(String(written.as))) complain("as", `"${String(written.as)}" is already a name`);
    for (const key of deferred ? NOT_IN_DEFER : []) {
      if (key in written) complain(key, `\`${key}\` cannot be used inside \`defer\``);
    }
    for (const key of ["hosts", "at"]) reader.patterns([...path, key]);
  }

  /** Each layer goes as far out as the names in it allow. */
  private layers(written: Record<string, unknown>, path: Path, outer: Visible) {
    const { reader } = this;
    const as = typeof written.as === "string" ? written.as : "item";
    const option = (key: string) => (key in written ? reader.template([...path, key]) : undefined);
    const [hosts, parallel, tolerate, items] = ["hosts", "parallel", "tolerate", "each"].map(option);
    const condition = reader.condition([...path, "if"]);
    const hostReferences = [hosts, parallel, tolerate].flatMap((value) => (value ? referencesOf(value) : []));
    const references = {
      hosts: hostReferences,
      each: items ? referencesOf(items) : [],
      if: condition?.references ?? [],
    };
    const names = (kind: Layer["kind"], name: string) =>
      throughVariables(references[kind], reader.workflow).some((reference) => reference.name === name);

    const layers: Layer[] = [];
    if (hosts) layers.push({ kind: "hosts", hosts, parallel, tolerate, keepGoing: written.keep_going === true });
    if (items) layers.splice(names("hosts", as) ? 0 : 1, 0, { kind: "each", items, as });
    const lastNamed = layers.findLastIndex(({ kind }) => names("if", kind === "hosts" ? "host" : as));
    if (condition) layers.splice(lastNamed + 1, 0, { kind: "if", condition });

    let visible = outer;
    for (const { kind } of layers) {
      checkReferences(reader, references[kind], visible, () => reader.position([...path, kind]));
      if (kind === "hosts") visible = { ...branch(visible), host: true, place: true };
      if (kind === "each") visible = { ...branch(visible), locals: [...visible.locals, as] };
    }
    return { layers, visible: "at" in written ? { ...visible, place: true } : visible };
  }

  private body(written: Record<string, unknown>, path: Path, visible: Visible, ownKeys: string[]): Body | undefined {
    const { reader } = this;
    const { actions } = reader.library;
    const siblings = [...OPTION_NAMES, ...ownKeys];
    const rest = Object.fromEntries(Object.entries(written).filter(([key]) => !siblings.includes(key)));
    const schemaOf = (key: string) => actions.get(key)?.input ?? constructs[key as keyof typeof constructs];
    const candidates = Object.keys(rest).filter((key) => actions.has(key) || Object.hasOwn(constructs, key));
    // One action's sibling key may be another action's name.
    const kind = candidates.find((key) => candidates.every((other) => keysAt(schemaOf(key), []).includes(other)));
    if (!kind) return this.complainOfBody(rest, candidates, path, siblings);
    const action = actions.get(kind);
    if (action) return readAction(reader, action, rest, path, visible, siblings);
    reader.check(schemaOf(kind), rest, path, siblings);
    if (kind === "steps") return { kind: "block", steps: this.steps([...path, "steps"], visible) };
    if (kind === "uses") return readUses(reader, path, visible, this.used);
    reader.workflow.changes = true;
    return kind === "settle" ? { kind, voids: rest.settle === "void" } : this.defer(path, visible);
  }

  private defer(path: Path, visible: Visible): Body | undefined {
    const { reader } = this;
    const inner = [...path, "defer"];
    const step = this.step(inner, { ...branch(visible), deferred: true }, ["when"]);
    const [inside, beside] = [inner, path].map((place) => reader.at([...place, "when"]));
    const when = undoTime.safeParse(inside ?? beside ?? "always").data;
    if (inside !== undefined && beside !== undefined) reader.complain([...path, "when"], "`when` is given twice");
    else if (isTemplated(inside ?? beside)) reader.complain([...path, "when"], "`when` cannot be an expression");
    else if (inside !== undefined) reader.check(z.object({ when: undoTime }), { when: inside }, inner);
    return step && when && { kind: "defer", step, when };
  }

  private complainOfBody(
    rest: Record<string, unknown>,
    candidates: string[],
    path: Path,
    siblings: string[],
  ): undefined {
    const { reader } = this;
    const [first, second] = candidates;
    if (second) {
      const message = `a step does one thing, and this has both \`${first}\` and \`${second}\``;
      reader.complain([...path, second], message, "make them two items of `steps`", "key");
      return;
    }
    const bodies = [...reader.library.actions.keys(), ...Object.keys(constructs)];
    const keys = Object.keys(rest);
    const misspelt = keys.filter((key) => suggestKey(key, [...bodies, ...siblings]));
    for (const key of misspelt.length > 0 ? misspelt : keys.slice(0, 1)) {
      const hint = suggestKey(key, [...bodies, ...siblings]) ?? `a step has one of: ${bodies.sort().join(", ")}`;
      reader.complain([...path, key], `unknown key "${key}"`, hint, "key");
    }
    if (keys.length === 0) reader.complain(path, "this step does nothing", "give it an action, `steps` or `uses`");
  }
}

/** Ids given from here on are not seen outside. */
const branch = (visible: Visible): Visible => ({ ...visible, ids: new StepIds(visible.ids) });

function identityOf(written: Record<string, unknown>): string {
  const {
    steps: _steps,
    recover: _recover,
    timeout: _timeout,
    retries: _retries,
    parallel: _parallel,
    ...rest
  } = written;
  return hash("sha256", JSON.stringify(written.name ?? rest)).slice(0, 8);
}

function labelOf(written: Record<string, unknown>, kind: string): string {
  const main = written[kind];
  const withGaps = (text: string) => text.replace(/\$\{\{.*?\}\}/gs, "…").replace(/…(\s*…)+/g, "…");
  if (typeof written.name === "string") return withGaps(written.name);
  if (typeof main === "string") return `${kind} ${withGaps(main).trim().split("\n", 1)[0]}`;
  return typeof written.id === "string" ? written.id : kind;
}
