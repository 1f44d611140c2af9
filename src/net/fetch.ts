import { once } from "node:events";
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { messageOf, StepFailed } from "../errors.ts";
import { describeBytes, limits } from "../source/limits.ts";
import type { Dial, Trust } from "./connect.ts";

export interface FetchOptions extends Trust {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** Opens the connection from elsewhere, as `HostReader.connect` does. No proxy is used then. */
  connect?: Dial;
  signal: AbortSignal;
}

export interface FetchResponse {
  status: number;
  headers: IncomingHttpHeaders;
  /** Read it to its end, or destroy it. */
  body: AsyncIterable<Buffer> & { destroy(): void };
  /** The whole body. One past the limit is an error. */
  bytes(limit?: number): Promise<Buffer>;
  text(limit?: number): Promise<string>;
}

const MAX_REDIRECTS = 10;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

export const isRead = (method = "GET"): boolean => method === "GET" || method === "HEAD";
export const isUrl = (text: string): boolean => /^https?:\/\//i.test(text);

/** A URL without its user and password. */
export const displayUrl = (url: string | URL): string => String(url).replace(/^([a-z]+:\/\/)[^/]*@/i, "$1");

function parseUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (!url || !isUrl(url.href)) throw new StepFailed(`${displayUrl(text)} is not an http:// or https:// URL`);
  return url;
}

function causeOf(error: unknown): string {
  return error instanceof AggregateError ? error.errors.map(messageOf).join(", ") : messageOf(error);
}

async function send(url: URL, options: FetchOptions): Promise<IncomingMessage> {
  const [{ request }, net, { bareHost, portOf, proxyFor }] = await Promise.all([
    import("node:http"),
    import("./connect.ts"),
    import("./proxy.ts"),
  ]);
  const { method = "GET", body, signal } = options;
  const proxy = options.connect ? undefined : proxyFor(url);
  const forwarder = url.protocol === "http:" ? proxy : undefined;

  async function open(): Promise<Duplex> {
    if (forwarder) return net.dialProxy(forwarder, signal);
    const dial = options.connect ?? net.dialDirectly;
    const socket = await (proxy ? net.tunnel(proxy, url, signal) : dial(bareHost(url), portOf(url), signal));
    return net.secured(socket, url, options, signal);
  }

  const socket = await open().catch((error: unknown) => {
    signal.throwIfAborted();
    const way = proxy ? ` through the proxy ${proxy.host}` : "";
    throw new StepFailed(`cannot reach ${displayUrl(url)}${way}: ${causeOf(error)}`, { reason: "unreachable" });
  });
  const headers = {
    host: url.host,
    "user-agent": "keelhaul",
    ...(body === undefined ? {} : { "content-length": Buffer.byteLength(body) }),
    ...net.basicAuthorization("authorization", url),
    ...(forwarder && net.basicAuthorization("proxy-authorization", forwarder)),
    ...options.headers,
  };
  const path = `${forwarder ? url.origin : ""}${url.pathname}${url.search}`;
  try {
    const sent = request({ method, path, headers, signal, createConnection: () => socket });
    // Once there is a response, its body reports the error.
    sent.on("error", () => {}).end(body);
    const [response] = (await once(sent, "response")) as [IncomingMessage];
    return response;
  } catch (error) {
    socket.destroy();
    throw interrupted(url, options, error);
  }
}

function interrupted(url: URL, { method, signal }: FetchOptions, error: unknown): unknown {
  if (signal.aborted) return signal.reason;
  if (error instanceof TypeError) return new StepFailed(`the request to ${displayUrl(url)} is wrong: ${error.message}`);
  const reason = isRead(method) ? "unreachable" : "unknown-outcome";
  return new StepFailed(`no whole answer from ${displayUrl(url)}: ${causeOf(error)}`, { reason });
}

function present(url: URL, options: FetchOptions, response: IncomingMessage): FetchResponse {
  async function* chunks(): AsyncGenerator<Buffer> {
    try {
      yield* response;
    } catch (error) {
      throw interrupted(url, options, error);
    }
  }
  async function bytes(limit: number = limits.sourceBytes): Promise<Buffer> {
    const parts: Buffer[] = [];
    let size = 0;
    for await (const chunk of chunks()) {
      size += chunk.length;
      if (size > limit) throw new StepFailed(`${displayUrl(url)} sends more than the limit of ${describeBytes(limit)}`);
      parts.push(chunk);
    }
    return Buffer.concat(parts);
  }
  return {
    status: response.statusCode ?? 0,
    headers: response.headers,
    body: { [Symbol.asyncIterator]: chunks, destroy: () => void response.destroy() },
    bytes,
    text: async (limit) => new TextDecoder().decode(await bytes(limit)),
  };
}

/**
 * One request, where any status is a result. GET and HEAD follow redirects, and their headers stay with the first
 * origin. Throws a StepFailed: "unreachable", or "unknown-outcome" for a change that was sent and got no answer.
 */
export async function fetchUrl(address: string, options: FetchOptions): Promise<FetchResponse> {
  const first = parseUrl(address);
  let url = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await send(url, url.origin === first.origin ? options : { ...options, headers: {} });
    const { location } = response.headers;
    if (!location || !REDIRECTS.has(response.statusCode ?? 0) || !isRead(options.method)) {
      return present(url, options, response);
    }
    response.destroy();
    const next = parseUrl(location, url);
    if (url.protocol === "https:" && next.protocol === "http:") {
      throw new StepFailed(`${displayUrl(url)} redirects to ${displayUrl(next)}, which is not encrypted`);
    }
    url = next;
  }
  throw new StepFailed(`${displayUrl(first)} redirects more than ${MAX_REDIRECTS} times`);
}

/** A GET that must answer 200. */
export async function fetchOk(address: string, options: FetchOptions): Promise<FetchResponse> {
  const response = await fetchUrl(address, options);
  if (response.status === 200) return response;
  response.body.destroy();
  throw new StepFailed(`${displayUrl(address)} answered ${response.status}`);
}
