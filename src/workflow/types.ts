import type { Action, UndoTime } from "../action.ts";
import type { Position } from "../errors.ts";
import type { Expression, Reference } from "./expression/expression.ts";
import type { Template } from "./expression/template.ts";
import type { ParamSpec } from "./schema.ts";

export interface ActionBody {
  kind: "action";
  action: Action;
  input: Template;
  /** Names that the action reads by itself, in its conditions and template files. */
  lateReferences: Reference[];
}

export type Body =
  | ActionBody
  | { kind: "block"; steps: Step[] }
  /** `name` gives a built-in's name or an absolute path. */
  | { kind: "uses"; name: Template; with: Map<string, Template> }
  | { kind: "defer"; step: Step; when: UndoTime }
  | { kind: "settle"; voids: boolean };

/** The options that multiply or drop a step, outermost first. */
export type Layer =
  | { kind: "hosts"; hosts: Template; parallel?: Template; tolerate?: Template; keepGoing: boolean }
  | { kind: "each"; items: Template; as: string }
  | { kind: "if"; condition: Expression };

export interface Step {
  position: Position;
  /** Its part of a journal key. Made from what it is, not where it stands, so it survives edits around it. */
  segment: string;
  /** For people, where nothing better is known yet. */
  label: string;
  id?: string;
  name?: Template;
  layers: Layer[];
  at?: Template;
  exclusive?: Template;
  recover?: Step[];
  retries?: Template;
  repeatUntil?: Expression;
  timeout?: Template;
  secret: boolean;
  body: Body;
  /** Ids inside it that later steps see. */
  innerIds: string[];
}

export interface Task {
  name: string;
  needs: string[];
  step: Step;
}

export interface Param extends ParamSpec {
  position: Position;
}

export interface Variable {
  template: Template;
  /** Through other variables too. */
  references: Reference[];
}

export interface Workflow {
  name: string;
  description?: string;
  file: string;
  params: Map<string, Param>;
  vars: Map<string, Variable>;
  /** In an order that respects `needs`. A workflow written as `steps` is one task. */
  tasks: Task[];
  writtenAsSteps: boolean;
  outputs: Map<string, Template>;
  /** Places that need a host and have none over them: mistakes, unless the workflow is used under `hosts`. */
  hostless: { position: Position; message: string }[];
  /** With the workflows that it names in `uses`: */
  usesCluster: boolean;
  changes: boolean;
  size: number;
  /** Parameters of those that only the inventory can still give. */
  unmet: Map<string, Param>;
}
