import { Agent, type RequestOptions } from "node:https";
import type { Duplex } from "node:stream";
import { type ConnectionOptions, connect } from "node:tls";
import { within } from "../async.ts";
import { tunnel } from "../net/connect.ts";

const PROXY_PATIENCE = 10_000;

/** Closing a forwarded connection raises an error on it, at a time when no request is left to listen. */
export const quiet = (stream: Duplex): Duplex => stream.on("error", () => {});

/** Speaks TLS over the connections that `open` makes, so whatever carries them can read nothing. */
export class CarriedAgent extends Agent {
  readonly #open: () => Promise<Duplex>;
  readonly #servername?: string;

  /** `servername` is expected in the certificate, instead of the request's own. */
  constructor(open: () => Promise<Duplex>, servername?: string) {
    super({ keepAlive: true });
    this.#open = open;
    this.#servername = servername;
  }

  override createConnection(options: RequestOptions, done?: (error: Error | null, socket: Duplex) => void): undefined {
    const { host, servername, secureContext, rejectUnauthorized = true } = options as ConnectionOptions;
    const tls = { host, servername: this.#servername ?? servername, secureContext, rejectUnauthorized };
    this.#open()
      .then((socket) => connect({ ...tls, socket }))
      .then(
        (secure) => done?.(null, quiet(secure)),
        (error: Error) => (done as (error: Error) => void)(error),
      );
    return undefined;
  }
}

/** For an HTTPS server behind an HTTP or HTTPS proxy. client-node's own agent garbles an IPv6 address. */
export function proxyAgent(proxy: URL | undefined, server: URL, signal: AbortSignal): Agent | undefined {
  if (server.protocol !== "https:" || !proxy?.protocol.startsWith("http")) return undefined;
  return new CarriedAgent(() =>
    within(PROXY_PATIENCE, (limited) => tunnel(proxy, server, limited), signal).then(quiet),
  );
}
