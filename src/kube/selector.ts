import { InvalidInput } from "../errors.ts";

export interface Requirement {
  key: string;
  operator: "In" | "NotIn" | "Exists" | "DoesNotExist" | "Gt" | "Lt";
  values?: string[];
}

/** A selector as it stands in an object, such as a Deployment's `spec.selector`. */
export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: Requirement[];
}

export type Labels = Readonly<Record<string, string>>;

const KEY = String.raw`[A-Za-z0-9][\w./-]*`;
const VALUE = /^(?:[A-Za-z0-9][\w.-]*)?$/;
const PRESENCE = new RegExp(String.raw`^(!?)\s*(${KEY})$`);
const COMPARISON = new RegExp(String.raw`^(${KEY})\s*(==|=|!=|<|>)\s*(\S*)$`);
const MEMBERSHIP = new RegExp(String.raw`^(${KEY})\s+(in|notin)\s*\(([^()]*)\)$`);
/** One term: up to a comma that is outside parentheses. */
const TERM = /(?:^|,)((?:[^,(]|\([^)]*\)?)*)/g;
const OPERATORS: Record<string, Requirement["operator"]> = {
  "=": "In",
  "==": "In",
  in: "In",
  "!=": "NotIn",
  notin: "NotIn",
  ">": "Gt",
  "<": "Lt",
};

function parseTerm(term: string): Requirement | undefined {
  const [, negated, name] = PRESENCE.exec(term) ?? [];
  if (name) return { key: name, operator: negated ? "DoesNotExist" : "Exists" };
  const comparison = COMPARISON.exec(term);
  const [, key, sign = "", rest = ""] = comparison ?? MEMBERSHIP.exec(term) ?? [];
  const operator = OPERATORS[sign];
  const values = comparison ? [rest] : rest.split(",").map((value) => value.trim());
  const valid = operator === "Gt" || operator === "Lt" ? /^\d+$/ : VALUE;
  return key && operator && values.every((value) => valid.test(value)) ? { key, operator, values } : undefined;
}

/** Reads kubectl's `-l` syntax. The empty text has no requirement, and so matches everything. */
export function parseSelector(text: string): Requirement[] {
  if (text.trim() === "") return [];
  return [...text.matchAll(TERM)].map(([, term = ""]) => {
    const requirement = parseTerm(term.trim());
    if (requirement) return requirement;
    throw new InvalidInput({
      message: `the label selector ${JSON.stringify(text)} cannot be read at ${JSON.stringify(term.trim())}`,
      hint: "write key=value, key!=value, key in (a,b), key notin (a,b), key or !key, joined by commas",
    });
  });
}

function requirementsOf(selector: LabelSelector | readonly Requirement[]): readonly Requirement[] {
  if (Array.isArray(selector)) return selector;
  const { matchLabels, matchExpressions } = selector as LabelSelector;
  const equal = Object.entries(matchLabels ?? {}).map(
    ([key, value]): Requirement => ({ key, operator: "In", values: [value] }),
  );
  return [...equal, ...(matchExpressions ?? [])];
}

function holds({ key, operator, values }: Requirement, labels: Labels): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  const listed = value !== undefined && (values ?? []).includes(value);
  switch (operator) {
    case "In":
      return listed;
    case "NotIn":
      return !listed;
    case "Exists":
      return value !== undefined;
    case "DoesNotExist":
      return value === undefined;
    case "Gt":
      return Number.parseInt(value ?? "", 10) > Number(values?.[0]);
    case "Lt":
      return Number.parseInt(value ?? "", 10) < Number(values?.[0]);
  }
}

export function matchesSelector(
  selector: string | LabelSelector | readonly Requirement[],
  labels: Labels | undefined,
): boolean {
  const requirements = typeof selector === "string" ? parseSelector(selector) : requirementsOf(selector);
  return requirements.every((requirement) => holds(requirement, labels ?? {}));
}

function formatTerm({ key, operator, values }: Requirement): string {
  const list = (values ?? []).join(",");
  switch (operator) {
    case "In":
      return values?.length === 1 ? `${key}=${list}` : `${key} in (${list})`;
    case "NotIn":
      return values?.length === 1 ? `${key}!=${list}` : `${key} notin (${list})`;
    case "Exists":
      return key;
    case "DoesNotExist":
      return `!${key}`;
    case "Gt":
      return `${key}>${list}`;
    case "Lt":
      return `${key}<${list}`;
  }
}

/** Writes kubectl's `-l` syntax. */
export function formatSelector(selector: LabelSelector | readonly Requirement[]): string {
  return requirementsOf(selector).map(formatTerm).join(",");
}
