import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { abortable, Cached } from "../async.ts";
import type { Access, AccessSource } from "./access.ts";
import { CarriedAgent, proxyAgent } from "./agents.ts";
import { readAnswer, readLines } from "./answers.ts";
import { chooseRoute, readiness } from "./choose-route.ts";
import { ClusterClock } from "./clock.ts";
import { isLoopback, loadCredentials } from "./credentials.ts";
import { ApiError } from "./errors.ts";
import { dropIdleSockets, exchange, NoAnswer, type Route } from "./route.ts";
import { API_SERVER_NAME, Tunnel } from "./tunnel.ts";
import type { ApiRequest, ApiResponse, ClusterOptions } from "./types.ts";

/** A caller who gives up after this long without an answer casts doubt on the route. */
const SUSPICIOUS_SILENCE = 2000;

type Reader = (response: IncomingMessage) => Promise<ApiResponse>;

/** One set of credentials, and the routes that use it. */
interface Session {
  access: Access;
  routes: Route[];
  route: Cached<Route>;
}

/** Gets a request to some API server of the cluster, with credentials that it accepts. */
export class Transport {
  readonly clock = new ClusterClock();
  readonly #options: ClusterOptions;
  readonly #source: AccessSource;
  readonly #signal: AbortSignal;
  readonly #session = new Cached(() => this.#openSession());
  /** Those that still have connections; a replaced session's requests run to their end. */
  readonly #routes = new Set<Route>();

  constructor(options: ClusterOptions, source: AccessSource, signal: AbortSignal) {
    this.#options = options;
    this.#source = source;
    this.#signal = signal;
  }

  request(request: ApiRequest): Promise<ApiResponse> {
    return this.#send(request, readAnswer);
  }

  /** For a watch: `take` gets each line, and the promise settles when the stream ends. */
  stream(request: ApiRequest, take: (value: unknown) => void): Promise<ApiResponse> {
    return this.#send(request, (response) => readLines(response, take));
  }

  /** Whether requests go through a host, as they do when the endpoint cannot be reached from here. */
  async isTunnelled(): Promise<boolean> {
    const { routes, route } = await this.#session.get();
    return routes.every(({ tunnel }) => tunnel) || (await route.get().catch(() => undefined))?.tunnel !== undefined;
  }

  /** A bare connection to the API server of some control-plane host. */
  async openTunnel(): Promise<Duplex> {
    const { routes } = await this.#session.get();
    const { tunnel } = await chooseRoute(
      routes.filter((route) => route.tunnel),
      this.#signal,
    );
    if (!tunnel) throw new Error("there is no control-plane host to go through");
    return tunnel.open();
  }

  close(): void {
    for (const { agent } of this.#routes) agent.destroy();
  }

  async #openSession(): Promise<Session> {
    const access = await this.#source.get();
    const { agent, options, proxy } = await loadCredentials(access.profile, (value) => this.#options.secret(value));
    const server = new URL(access.profile.cluster.server);
    const routes: Route[] = this.#options.controlPlanes.map((shell) => {
      const tunnel = new Tunnel(shell, server, this.#signal);
      const tunnelled = new CarriedAgent(() => tunnel.open(), API_SERVER_NAME);
      return { name: shell.host.name, server, options, tunnel, agent: tunnelled };
    });
    // A host's loopback address means something else on this machine.
    if (!access.fromHost || !isLoopback(server)) {
      const name = proxy ? `${server.origin}, through the proxy ${proxy.host},` : server.origin;
      routes.unshift({ name, server, options, agent: proxyAgent(proxy, server, this.#signal) ?? agent });
    }
    for (const route of routes) this.#routes.add(route);
    return { access, routes, route: new Cached(() => chooseRoute(routes, this.#signal)) };
  }

  /** A request whose credentials were rejected did nothing, so it is sent once more with fresh ones. */
  async #send(request: ApiRequest, read: Reader, renewed = false): Promise<ApiResponse> {
    this.#signal.throwIfAborted();
    const session = await abortable(this.#session.get(), request.signal);
    try {
      const response = await this.#sendIn(session, request, read);
      if (response.status !== 401 || renewed) return response;
    } catch (error) {
      if (!(error instanceof NoAnswer && error.certificate)) throw error;
      if (renewed) throw new ApiError(error.message, { heals: session.access.fromHost });
    }
    this.#source.reject(session.access);
    this.#session.forget(session);
    session.routes.forEach(dropIdleSockets);
    return this.#send(request, read, true);
  }

  async #sendIn(session: Session, request: ApiRequest, read: Reader, again = false): Promise<ApiResponse> {
    const route = await abortable(session.route.get(), request.signal);
    const started = performance.now();
    let answered = false;
    try {
      const response = await exchange(route, request, (incoming) => {
        answered = true;
        this.clock.observe(incoming.headers.date);
        return read(incoming);
      });
      if (response.status >= 500) session.route.forget(route);
      if (response.status !== 403) return response;
      // An API server listens before it has read its roles, and until then it refuses even its administrator.
      const status = await readiness(route, request.signal);
      if (status === 403 || status >= 500) return { ...response, starting: true };
      if (again) return response;
    } catch (error) {
      const wasSilent = !answered && performance.now() - started > SUSPICIOUS_SILENCE;
      if (error instanceof NoAnswer || wasSilent) {
        session.route.forget(route);
        dropIdleSockets(route);
      }
      if (again || answered || !(error instanceof NoAnswer) || error.certificate) throw error;
      const isSafe = !error.uncertain || isHarmless(request);
      if (!isSafe || !(error.staleSocket || session.routes.length > 1)) throw error;
    }
    return this.#sendIn(session, request, read, true);
  }
}

/** These act on a GET, or pass a write on without heeding `dryRun`. */
const PASSES_THROUGH =
  /^\/api\/v1\/(?:namespaces\/[^/]+\/)?(?:pods|nodes|services)\/[^/]+\/(proxy|exec|attach|portforward)\b/;

/** A read or a dry run. */
export function isHarmless({ method = "GET", path, query, body }: ApiRequest): boolean {
  const through = PASSES_THROUGH.exec(path)?.[1];
  if (method === "GET") return through === undefined || through === "proxy";
  if (through || query?.dryRun !== "All") return false;
  // With a body, a DELETE takes its options from there alone.
  return method !== "DELETE" || body === undefined || String((body as { dryRun?: unknown }).dryRun) === "All";
}
