import { DURATION_FORM, parseDuration } from "../duration.ts";
import { InvalidInput, messageOf } from "../errors.ts";
import type { Gate, Predicate, Target } from "../gate/index.ts";
import { parseSelector } from "../kube/selector.ts";

export interface WaitFlags {
  namespace?: string;
  allNamespaces?: boolean;
  selector?: string;
  fieldSelector?: string;
  count?: string;
  atLeast?: string;
  onNodes?: string;
  until?: string;
  failIf?: string;
  stableFor?: string;
  absent?: boolean;
  timeout: string;
  from?: string;
}

const LONGEST_TIMER = 2 ** 31 - 1;

function durationOf(flag: string, text: string): number {
  const milliseconds = text === "0" ? 0 : parseDuration(text);
  if (milliseconds === undefined) throw new InvalidInput(`${flag}: ${DURATION_FORM}`);
  return Math.min(milliseconds, LONGEST_TIMER);
}

export function timeoutOf(flags: WaitFlags, { stableFor }: Gate): number {
  const timeout = durationOf("--timeout", flags.timeout);
  if (stableFor && stableFor >= timeout) throw new InvalidInput("--timeout must be longer than --stable-for");
  return timeout;
}

function amountOf(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidInput({ message: `${flag}: expected a whole number above 0`, hint: "--absent waits for none" });
}

async function predicateOf(flag: string, source: string | undefined): Promise<Predicate | undefined> {
  if (source === undefined) return undefined;
  const { evaluate, parseExpression } = await import("../workflow/expression/expression.ts");
  try {
    const expression = parseExpression(source);
    const stranger = expression.references.find(({ name }) => name !== "object");
    if (stranger) throw new Error(`"${stranger.name}" is not known here; write object.${stranger.name}`);
    const around = { hostView: () => undefined, isSecret: () => false, addSecret: () => {} };
    return { source, test: (object) => evaluate(expression, { names: { object }, around, since: 0, secret: false }) };
  } catch (error) {
    throw new InvalidInput(`${flag}: ${messageOf(error)}`);
  }
}

/** As kubectl takes them: KIND, KIND NAME…, or KIND/NAME…. */
function targetsOf(words: string[], flags: WaitFlags): Target[] {
  const { namespace, allNamespaces, selector, fieldSelector } = flags;
  const [first, ...rest] = words;
  const shared = { namespace, scope: allNamespaces ? ("all" as const) : undefined, selector, fieldSelector };
  if (first === undefined) return [{ kind: "", ...shared }];
  if (words.every((word) => /^[^/]+$/.test(word))) {
    return [{ kind: first, names: rest.length > 0 ? rest : undefined, ...shared }];
  }
  const named = new Map<string, string[]>();
  for (const word of words) {
    const [, kind, name] = /^([^/]+)\/([^/]+)$/.exec(word) ?? [];
    if (!kind || !name) throw new InvalidInput(`expected KIND, KIND NAME or KIND/NAME, not "${words.join(" ")}"`);
    named.set(kind, [...(named.get(kind) ?? []), name]);
  }
  return [...named].map(([kind, names]) => ({ kind, names, ...shared }));
}

export async function gateOf(args: (string | undefined)[], flags: WaitFlags): Promise<Gate> {
  const words = args.filter((word) => word !== undefined);
  if (words.length === 0 && flags.from === undefined) throw new InvalidInput("name a kind, or give --from");
  const { namespace, selector, fieldSelector, onNodes } = flags;
  const texts = {
    "--namespace": namespace,
    "--selector": selector,
    "--field-selector": fieldSelector,
    "--on-nodes": onNodes?.replaceAll(",", ""),
  };
  for (const [flag, text] of Object.entries(texts)) {
    if (text?.trim() === "") throw new InvalidInput(`an empty ${flag} is an error`);
  }
  parseSelector(selector ?? "");
  return {
    targets: targetsOf(words, flags),
    count: amountOf("--count", flags.count),
    atLeast: amountOf("--at-least", flags.atLeast),
    onNodes: onNodes?.match(/[^\s,]+/g) ?? undefined,
    absent: flags.absent,
    stableFor: flags.stableFor === undefined ? undefined : durationOf("--stable-for", flags.stableFor),
    until: await predicateOf("--until", flags.until),
    failIf: await predicateOf("--fail-if", flags.failIf),
  };
}
