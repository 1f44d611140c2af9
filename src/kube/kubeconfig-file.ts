import { once } from "node:events";
import { renameSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { Cached } from "../async.ts";
import { makePrivateFolder, type PrivateFolder } from "../host/private-folder.ts";
import type { Access } from "./access.ts";
import { formatProfile, type Profile } from "./kubeconfig.ts";
import type { Transport } from "./transport.ts";
import { API_SERVER_NAME } from "./tunnel.ts";

/** Without a server, kubectl would try localhost:8080. */
const NO_CLUSTER: Profile = { context: "no-cluster", cluster: { server: "https://no-cluster.invalid" }, user: {} };

/** A private kubeconfig for programs on this machine, such as kubectl and helm. It lasts until `close`. */
export class KubeconfigFile {
  readonly #transport: Transport;
  readonly #forwarder = new Cached(() => this.#listen());
  readonly #sockets = new Set<Socket>();
  #folder?: PrivateFolder;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** With `tunnelled`, the file names a loopback port that leads to a control-plane host's API server. */
  async write(access: Access | undefined, tunnelled: boolean): Promise<string> {
    let profile = access?.profile ?? NO_CLUSTER;
    if (tunnelled) {
      const { port } = (await this.#forwarder.get()).address() as AddressInfo;
      const local = { server: `https://127.0.0.1:${port}`, "tls-server-name": API_SERVER_NAME, "proxy-url": undefined };
      profile = { ...profile, cluster: { ...profile.cluster, ...local } };
    }
    this.#folder ??= makePrivateFolder(join(tmpdir(), "keelhaul-kubeconfig-"));
    const path = join(this.#folder.path, "config");
    writeFileSync(`${path}.new`, formatProfile(profile), { mode: 0o600 });
    renameSync(`${path}.new`, path);
    return path;
  }

  close(): void {
    this.#forwarder.loaded?.close();
    for (const socket of this.#sockets) socket.destroy();
    this.#folder?.remove();
  }

  async #listen(): Promise<Server> {
    const server = createServer((socket) => {
      this.#sockets.add(socket);
      socket.on("error", () => socket.destroy()).once("close", () => this.#sockets.delete(socket));
      this.#forward(socket).catch(() => socket.destroy());
    });
    await once(server.listen(0, "127.0.0.1").unref(), "listening");
    return server;
  }

  async #forward(socket: Socket): Promise<void> {
    const remote = await this.#transport.openTunnel();
    await Promise.all([pipeline(socket, remote), pipeline(remote, socket)]);
  }
}
