import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { StepFailed } from "../../errors.ts";
import { apiCheck, type Check, checkOnce, commandCheck, httpCheck, tcpCheck, waitForCheck } from "../../gate/checks.ts";
import { Explainer } from "../../gate/explain.ts";
import { describeGate, type Gate, type Predicate } from "../../gate/index.ts";
import type { KubeObject } from "../../kube/object.ts";
import { displayUrl } from "../../net/fetch.ts";
import { isTimeout, Pending } from "../../poll.ts";
import { isRecord } from "../../source/values.ts";
import { gateOptions, inspectGate, passGate } from "./gating.ts";
import { registerSecrets } from "./secrets.ts";
import { selectionFields, targetOf } from "./selection.ts";
import { TCP_ADDRESS, type WaitInput, waitInput } from "./wait-input.ts";

const listOf = <T>(value: T | T[] | undefined) => (value === undefined ? undefined : ([value].flat() as T[]));

async function gateOf(input: WaitInput, context: ReadContext): Promise<Gate> {
  async function predicate(source: string | undefined): Promise<Predicate | undefined> {
    if (source === undefined) return undefined;
    const evaluate = await context.expression(source);
    return { source, test: (object) => evaluate({ object: registerSecrets([object], context)[0] }) };
  }
  return {
    targets: [targetOf({ ...input, kind: input.kind ?? "" })],
    count: input.count,
    atLeast: input.at_least,
    onNodes: input.on_nodes,
    absent: input.absent,
    stableFor: input.stable_for,
    until: await predicate(input.until),
    failIf: await predicate(input.fail_if),
    bootIdNot: listOf(input.boot_id_not),
    hashNot: listOf(input.hash_not),
  };
}

function checkOf({ http, tcp, command, env, api, from_host }: WaitInput, context: ReadContext): Check | undefined {
  const from = from_host ? context.shell : undefined;
  if (typeof http === "string") return httpCheck({ url: http }, from);
  if (http) {
    const ca = http.ca && !http.ca.includes("-----BEGIN") ? context.readFile(http.ca) : http.ca;
    return httpCheck({ ...http, ca, status: listOf(http.status) }, from);
  }
  if (tcp) {
    const [, bracketed, plain, port] = TCP_ADDRESS.exec(tcp) ?? [];
    return tcpCheck(bracketed ?? plain ?? "", Number(port), from);
  }
  if (command) return commandCheck(context.shell, command, env);
  return api ? apiCheck(context.kube, api) : undefined;
}

function subjectOf(input: WaitInput): string {
  const { kind, http, tcp, api, absent } = input;
  if (kind) return describeGate({ targets: [targetOf({ ...input, kind })], absent });
  if (http) return displayUrl(typeof http === "string" ? http : http.url);
  return tcp ?? (api ? `the API server's ${api}` : "a command to succeed");
}

/** A silent API server has its cause on the hosts. */
async function explained(error: unknown, context: ReadContext): Promise<never> {
  if (!(error instanceof StepFailed) || !isTimeout(error)) throw error;
  const findings = await new Explainer(context, gateOptions(context), () => []).conclude();
  throw new StepFailed(error.message, { reason: "timeout", findings });
}

export const wait = defineAction({
  name: "wait",
  input: z.strictObject({ wait: waitInput }),
  fields: {
    ...selectionFields("wait"),
    "wait.until": "predicate",
    "wait.fail_if": "predicate",
    "wait.command": "script",
    "wait.env.*": "text",
    "wait.on_nodes.*": "text",
    "wait.http.contains": "text",
  },
  needs({ wait: input }) {
    if (!isRecord(input)) return [];
    if ("command" in input || input.from_host) return ["host"];
    return "kind" in input || "api" in input ? ["cluster"] : [];
  },
  describe: ({ wait: input }) => ({ summary: `wait for ${subjectOf(input)}`, detail: input.command ?? input.until }),

  async inspect({ wait: input }, context) {
    const check = checkOf(input, context);
    const resultOf = (objects: KubeObject[]) => ({ objects: registerSecrets(objects, context) });
    if (!check) return inspectGate(await gateOf(input, context), context, resultOf);
    const answer = await checkOnce(check, context.signal);
    if (answer instanceof Pending) return { state: "waiting", reason: answer.reason };
    if (input.stable_for && !context.planning) return { state: "waiting", reason: "it holds, and must stay so" };
    return { state: "right", result: answer };
  },

  async wait({ wait: input }, context) {
    const check = checkOf(input, context);
    if (!check) return { objects: registerSecrets(await passGate(await gateOf(input, context), context), context) };
    const waiting = waitForCheck(check, { what: subjectOf(input), stableFor: input.stable_for }, context);
    return input.api ? waiting.catch((error: unknown) => explained(error, context)) : waiting;
  },
});
