import type { Duplex } from "node:stream";
import type { HostReader } from "../host/types.ts";
import { quiet } from "./agents.ts";

const MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml";
/** Every API server's certificate has this name, whichever addresses it lists. */
export const API_SERVER_NAME = "kubernetes";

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
