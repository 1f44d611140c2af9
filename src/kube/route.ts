import { type Agent, type IncomingMessage, request as httpRequest } from "node:http";
import { request as httpsRequest, type RequestOptions } from "node:https";
import { TLSSocket } from "node:tls";
import { onAbort } from "../async.ts";
import { messageOf } from "../errors.ts";
import { ApiError } from "./errors.ts";
import type { Tunnel } from "./tunnel.ts";
import type { ApiRequest } from "./types.ts";

const CONNECT_PATIENCE = 10_000;
const READ_PATIENCE = 20_000;
/** An admission webhook may take 30 seconds. */
const WRITE_PATIENCE = 40_000;
const CERTIFICATE_FAULT = /CERT|SELF_SIGNED|UNABLE_TO_|UNKNOWN_CA/;

/** One way to an API server. */
export interface Route {
  /** For people: "https://api.example.test:6443", or "cp-1". */
  name: string;
  server: URL;
  agent: Agent;
  options: RequestOptions;
  tunnel?: Tunnel;
}

export class NoAnswer extends ApiError {
  /** One side did not accept the other's certificate. */
  readonly certificate: boolean;
  /** A kept connection had been closed by the other side, which says nothing about the server. */
  readonly staleSocket: boolean;

  constructor(route: Route, cause: unknown, { sent = false, reused = false } = {}) {
    const { code = "" } = cause as NodeJS.ErrnoException;
    const where = `${route.tunnel ? "on" : "at"} ${route.name}`;
    super(`the API server ${where} does not answer: ${messageOf(cause).trim() || code}`, {
      heals: true,
      uncertain: sent,
    });
    this.certificate = CERTIFICATE_FAULT.test(code);
    this.staleSocket = reused && (code === "ECONNRESET" || code === "EPIPE");
  }
}

function pathOf({ server }: Route, { path, query = {} }: ApiRequest): string {
  const pairs = Object.entries(query).filter((pair): pair is [string, string] => pair[1] !== undefined);
  const search = pairs.length > 0 ? `${path.includes("?") ? "&" : "?"}${new URLSearchParams(pairs).toString()}` : "";
  return `${server.pathname.replace(/\/$/, "")}${path}${search}`;
}

/** Sends a request, and lets `read` take the answer. Silence, an abort or a cut ends both. */
export function exchange<T>(
  route: Route,
  request: ApiRequest,
  read: (response: IncomingMessage) => Promise<T>,
): Promise<T> {
  const { method = "GET", body, signal } = request;
  const patience = request.patience ?? (method === "GET" ? READ_PATIENCE : WRITE_PATIENCE);
  const payload = body === undefined || typeof body === "string" ? body : JSON.stringify(body);
  const defaultType = method === "PATCH" ? "application/merge-patch+json" : "application/json";
  const headers = Object.assign(
    { accept: request.accept ?? "application/json, */*", "user-agent": "keelhaul" },
    route.options.headers,
    payload && { "content-type": request.contentType ?? defaultType, "content-length": Buffer.byteLength(payload) },
  );
  const send = route.server.protocol === "http:" ? httpRequest : httpsRequest;

  return new Promise<T>((resolve, reject) => {
    signal.throwIfAborted();
    const path = pathOf(route, request);
    const outgoing = send(route.server, { ...route.options, agent: route.agent, method, path, headers });
    let sent = false;
    let verdict: NodeJS.Immediate | undefined;
    let timer = setTimeout(() => fail(new Error("timed out connecting")), Math.min(patience, CONNECT_PATIENCE));

    function finish(): void {
      clearImmediate(verdict);
      clearTimeout(timer);
      signal.removeEventListener("abort", fail);
    }
    function fail(cause: unknown): void {
      finish();
      outgoing.destroy();
      if (signal.aborted) reject(signal.reason);
      else if (cause instanceof ApiError) reject(cause);
      else reject(new NoAnswer(route, cause, { sent, reused: outgoing.reusedSocket }));
    }
    function connected(): void {
      if (outgoing.destroyed) return;
      sent = true;
      clearImmediate(verdict);
      clearTimeout(timer);
      // After long work in this process, timers fire before the data that came meanwhile is read.
      timer = setTimeout(
        () => (verdict = setImmediate(fail, new Error(`it was silent for ${patience / 1000}s`))),
        patience,
      );
    }

    onAbort(signal, fail as () => void);
    outgoing.on("error", fail);
    outgoing.once("socket", (socket) => {
      if (socket instanceof TLSSocket && !outgoing.reusedSocket && !socket.authorized) {
        socket.once("secureConnect", connected);
      } else connected();
    });
    outgoing.once("response", (response) => {
      connected();
      read(response).then((result) => {
        finish();
        resolve(result);
      }, fail);
      response.on("data", () => {
        clearImmediate(verdict);
        timer.refresh();
      });
    });
    outgoing.end(payload);
  });
}

/** After one kept connection has died, the others would each cost another wait. */
export function dropIdleSockets({ agent }: Route): void {
  for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
}
