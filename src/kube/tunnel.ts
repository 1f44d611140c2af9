import { Agent, type RequestOptions } from "node:https";
import type { Duplex } from "node:stream";
import { type ConnectionOptions, connect } from "node:tls";
import type { HostReader } from "../host/types.ts";

const MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml";
/** Every API server's certificate has this name, whichever addresses it lists. */
export const API_SERVER_NAME = "kubernetes";

/** Closing a forwarded connection raises an error on it, at a time when no request is left to listen. */
const quiet = (stream: Duplex): Duplex => stream.on("error", () => {});

/** A way to one control-plane host's own API server, through that host. */
export class Tunnel {
  readonly shell: HostReader;
  readonly #defaultPort: number;
  readonly #signal: AbortSignal;
  #listener?: { address: string; port: number };

  constructor(shell: HostReader, server: URL, signal: AbortSignal) {
    this.shell = shell;
    this.#defaultPort = Number(server.port || 443);
    this.#signal = signal;
  }

  async open(): Promise<Duplex> {
    const { address, port } = this.#listener ?? (await this.#findListener());
    return quiet(await this.shell.connect(address, port, this.#signal));
  }

  async #findListener(): Promise<{ address: string; port: number }> {
    const manifest = (await this.shell.read(MANIFEST, this.#signal))?.toString();
    const bound = /--bind-address=([\w.:]+)/.exec(manifest ?? "")?.[1];
    const listener = {
      address: bound && bound !== "0.0.0.0" && bound !== "::" ? bound : "127.0.0.1",
      port: Number(/--secure-port=(\d+)/.exec(manifest ?? "")?.[1] ?? this.#defaultPort),
    };
    if (manifest) this.#listener = listener;
    return listener;
  }
}

/** TLS runs from this machine to the API server, so the host only carries it. */
export class TunnelAgent extends Agent {
  readonly #tunnel: Tunnel;

  constructor(tunnel: Tunnel) {
    super({ keepAlive: true });
    this.#tunnel = tunnel;
  }

  override createConnection(options: RequestOptions, done?: (error: Error | null, socket: Duplex) => void): undefined {
    const { ca, cert, key, rejectUnauthorized = true } = options as ConnectionOptions;
    this.#tunnel
      .open()
      .then((socket) => connect({ ca, cert, key, rejectUnauthorized, socket, servername: API_SERVER_NAME }))
      .then(
        (secure) => done?.(null, quiet(secure)),
        (error: Error) => (done as (error: Error) => void)(error),
      );
    return undefined;
  }
}
