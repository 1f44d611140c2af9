import { abortable, within } from "../../async.ts";
import { messageOf, StepFailed } from "../../errors.ts";
import type { HostReader } from "../../host/types.ts";
import { type FetchResponse, fetchUrl } from "../../net/fetch.ts";
import type { EtcdCredentials } from "../types.ts";

/** A member that is well answers in milliseconds, so this is all that a dead one costs. */
export const ANSWER_TIME = 2000;

/** etcd 3.4 and later, 3.3, 3.2. */
const PREFIXES = ["/v3", "/v3beta", "/v3alpha"];

/** The contents of a client's PEM files. They stay in memory. */
export async function readCredentials(
  shell: HostReader,
  paths: EtcdCredentials,
  signal: AbortSignal,
): Promise<EtcdCredentials> {
  async function read(path?: string) {
    if (!path) return undefined;
    const content = await shell.read(path, signal);
    if (!content) throw new StepFailed(`${shell.host.name} has no ${path}`);
    return content.toString();
  }
  const [ca, cert, key] = await Promise.all([read(paths.ca), read(paths.cert), read(paths.key)]);
  return { ca, cert, key };
}

/** Talks to any member's JSON gateway from one host, with that host's client certificate. */
export class EtcdClient {
  readonly shell: HostReader;
  readonly #credentials: EtcdCredentials;

  constructor(shell: HostReader, credentials: EtcdCredentials) {
    this.shell = shell;
    this.#credentials = credentials;
  }

  async open(endpoint: string, path: string, request: object, signal: AbortSignal): Promise<FetchResponse> {
    for (const prefix of PREFIXES) {
      const response = await fetchUrl(`${endpoint}${prefix}${path}`, {
        ...this.#credentials,
        method: "POST",
        body: JSON.stringify(request),
        connect: (address, port, limited) => this.shell.connect(address, port, limited),
        signal,
      });
      if (response.status === 200) return response;
      const text = await response.text();
      const message = /"(?:message|error)":\s*"([^"]+)"/.exec(text)?.[1];
      if (response.status !== 404 || message?.startsWith("etcdserver")) {
        throw new StepFailed(`${endpoint} answered ${response.status}: ${message ?? text.trim()}`, { reason: "api" });
      }
    }
    throw new StepFailed(`${endpoint} has no JSON gateway: start etcd with --enable-grpc-gateway`, { reason: "api" });
  }

  async call<Answer>(
    endpoint: string,
    path: string,
    request: object,
    signal: AbortSignal,
    time = ANSWER_TIME,
  ): Promise<Answer> {
    const ask = async (limited: AbortSignal) => (await this.open(endpoint, path, request, limited)).text();
    try {
      return JSON.parse(await within(time, (limited) => abortable(ask(limited), limited), signal)) as Answer;
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof StepFailed && error.detail.reason === "api") throw error;
      const cause = messageOf(error);
      throw new StepFailed(cause.includes(endpoint) ? cause : `${endpoint}: ${cause}`, { reason: "unreachable" });
    }
  }

  /** A linearizable read: it succeeds only on a member that has a quorum and has applied all that was committed. */
  async proveCaughtUp(endpoint: string, signal: AbortSignal): Promise<void> {
    await this.call(endpoint, "/kv/range", { key: btoa("health"), count_only: true }, signal);
  }
}
