import { z } from "zod";
import { defineAction, type ReadContext, type Result } from "../../action.ts";
import { messageOf, StepFailed } from "../../errors.ts";
import { endOfOutput } from "../../host/shell.ts";
import { displayUrl, type FetchOptions, fetchUrl, isRead } from "../../net/fetch.ts";
import { isUnreachable } from "../../poll.ts";
import { limits } from "../../source/limits.ts";
import { isRecord } from "../../source/values.ts";
import { hideUrlPassword, httpUrl, scalarText } from "./fields.ts";

const CREDENTIAL_HEADER = /authorization|cookie|token|api-?key/i;

const statusCode = z.int().min(100).max(599);
const spec = z.strictObject({
  url: httpUrl,
  method: z.enum(["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]).default("GET"),
  headers: z.record(z.string(), scalarText).optional(),
  body: z.unknown().optional().describe("Text is sent as it is, and anything else as JSON"),
  status: z
    .union([statusCode, z.array(statusCode).min(1)])
    .optional()
    .describe("What counts as success; by default 200 to 299"),
  from_host: z.boolean().optional().describe("Connects from the step's host"),
  idempotent: z.boolean().optional().describe("It may be sent again after an interruption"),
  ca_file: z.string().min(1).optional().describe("The authority to trust, in a PEM file on this machine"),
  insecure: z.boolean().optional().describe("Accepts any certificate"),
});

type Spec = z.infer<typeof spec>;

const requestOf = (http: Spec | string): Spec => (typeof http === "string" ? { url: http, method: "GET" } : http);
const bodyOf = ({ body }: Spec) => (body === undefined || typeof body === "string" ? body : JSON.stringify(body));

function hideCredentials({ url, headers = {} }: Spec, context: ReadContext): void {
  hideUrlPassword(url, context);
  for (const [name, value] of Object.entries(headers)) {
    if (value && CREDENTIAL_HEADER.test(name)) context.secret(value.replace(/^(Bearer|Basic|Token) +/i, ""));
  }
}

function jsonIn(body: string): { json?: unknown } {
  try {
    return { json: JSON.parse(body) };
  } catch {
    return {};
  }
}

async function send(request: Spec, context: ReadContext): Promise<Result> {
  const { url, method, from_host, ca_file, insecure } = request;
  const isJson = request.body !== undefined && typeof request.body !== "string";
  const options: FetchOptions = {
    method,
    headers: { ...(isJson && { "content-type": "application/json" }), ...request.headers },
    body: bodyOf(request),
    ca: ca_file && context.readFile(ca_file),
    insecure,
    connect: from_host ? (address, port, signal) => context.shell.connect(address, port, signal) : undefined,
    signal: context.signal,
  };
  const response = await fetchUrl(url, options);
  const { status } = response;
  const body = await response.text(limits.keptOutputBytes);
  if (request.status ? ![request.status].flat().includes(status) : status < 200 || status > 299) {
    const output = endOfOutput({ stdout: body, stderr: "" });
    throw new StepFailed(`${method} ${displayUrl(url)} answered ${status}`, { reason: "other", output });
  }
  const headers = Object.fromEntries(
    Object.entries(response.headers).filter(([name]) => !CREDENTIAL_HEADER.test(name)),
  );
  return { outputs: { status, headers, body, ...jsonIn(body) } };
}

/** The engine takes a change that is "unreachable" or of "unknown-outcome" as still open, and any other as not made. */
async function sendChange(request: Spec, context: ReadContext): Promise<Result> {
  try {
    return await send(request, context);
  } catch (error) {
    const isOpen = error instanceof StepFailed && error.detail.reason === "unknown-outcome";
    if (isUnreachable(error) || (isOpen && request.idempotent)) throw new StepFailed(messageOf(error));
    if (!context.signal.aborted || request.idempotent) throw error;
    const message = `${messageOf(error)}, and ${request.method} ${displayUrl(request.url)} may have been sent`;
    throw new StepFailed(message, { reason: "unknown-outcome" });
  }
}

export const http = defineAction<{ http: Spec | string }>({
  name: "http",
  input: z.strictObject({ http: z.union([httpUrl, spec]).describe("A request; a URL alone is a GET") }),
  fields: { "http.headers.*": "text", "http.ca_file": "file" },
  needs: (step) => (isRecord(step.http) && step.http.from_host ? ["host"] : []),
  describe(input) {
    const request = requestOf(input.http);
    const summary = `send ${request.method} ${displayUrl(request.url)}`;
    return { summary, detail: bodyOf(request), offline: !isRead(request.method) };
  },
  async inspect(input, context) {
    const request = requestOf(input.http);
    hideCredentials(request, context);
    if (isRead(request.method)) return { state: "right", result: await send(request, context) };
    return { state: "change", change: {}, data: undefined };
  },
  apply: (input, _, context) => sendChange(requestOf(input.http), context),
  async reattach(input) {
    const { method, url, idempotent } = requestOf(input.http);
    if (idempotent) return undefined;
    const message = `${method} ${displayUrl(url)} may have been sent already, and it is not marked idempotent`;
    throw new StepFailed(message, { reason: "unknown-outcome" });
  },
});
