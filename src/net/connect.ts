import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { request, type IncomingMessage } from "node:http";
import { connect as connectTcp, isIP } from "node:net";
import type { Duplex } from "node:stream";
import { connect as connectTls, createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import { unescape } from "node:querystring";
import { within } from "../async.ts";
import { bareHost, portOf } from "./proxy.ts";

export type Dial = (address: string, port: number, signal: AbortSignal) => Promise<Duplex>;

export interface Trust {
  /** PEM. Trusted instead of this machine's authorities. */
  ca?: string;
  insecure?: boolean;
  /** PEM: a client certificate and its key. */
  cert?: string;
  key?: string;
}

const CONNECT_TIMEOUT = 10_000;
const SYSTEM_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

let machineContext: SecureContext | undefined;

/** Node ignores the system's store, where a company's own CA usually is. */
function machineAuthorities(): string[] {
  const files = [process.env.SSL_CERT_FILE ?? SYSTEM_BUNDLES.find(existsSync), process.env.NODE_EXTRA_CA_CERTS];
  const bundles = files.flatMap((file) => (file && existsSync(file) ? [readFileSync(file, "utf8")] : []));
  return [...rootCertificates, ...bundles];
}

function contextFor({ ca, cert, key, insecure }: Trust): SecureContext {
  if (ca || insecure) return createSecureContext({ ca, cert, key });
  if (cert) return createSecureContext({ ca: machineAuthorities(), cert, key });
  return (machineContext ??= createSecureContext({ ca: machineAuthorities() }));
}

async function established<T extends Duplex>(socket: T, event: string, signal: AbortSignal): Promise<T> {
  try {
    await once(socket, event, { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw signal.aborted ? signal.reason : error;
  }
}

export const dialDirectly: Dial = (host, port, signal) =>
  within(CONNECT_TIMEOUT, (limited) => established(connectTcp({ host, port }), "connect", limited), signal);

export function secured(socket: Duplex, url: URL, trust: Trust, signal: AbortSignal): Promise<Duplex> | Duplex {
  if (url.protocol !== "https:") return socket;
  const host = bareHost(url);
  const tls = connectTls({
    socket,
    host,
    servername: isIP(host) ? undefined : host,
    rejectUnauthorized: !trust.insecure,
    secureContext: contextFor(trust),
  });
  // Closing a tunnel reports an error after the request has stopped listening.
  tls.on("error", () => {});
  return established(tls, "secureConnect", signal);
}

/** The header for the user and password in a URL, if it has any. */
export function basicAuthorization(header: string, url: URL): Record<string, string> {
  if (!url.username && !url.password) return {};
  return { [header]: `Basic ${Buffer.from(unescape(`${url.username}:${url.password}`)).toString("base64")}` };
}

export async function dialProxy(proxy: URL, signal: AbortSignal): Promise<Duplex> {
  return secured(await dialDirectly(bareHost(proxy), portOf(proxy), signal), proxy, {}, signal);
}

export async function tunnel(proxy: URL, target: URL, signal: AbortSignal): Promise<Duplex> {
  const socket = await dialProxy(proxy, signal);
  const path = `${target.hostname}:${portOf(target)}`;
  const headers = { host: path, ...basicAuthorization("proxy-authorization", proxy) };
  const asked = request({ method: "CONNECT", path, headers, signal, createConnection: () => socket }).end();
  const [{ statusCode }] = (await once(asked, "connect")) as [IncomingMessage];
  if (statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`the proxy answered ${statusCode}`);
}
