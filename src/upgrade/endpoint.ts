import { once } from "node:events";
import type { ApplyContext, ReadContext } from "../action.ts";
import { within } from "../async.ts";
import type { Layout } from "../control-plane/types.ts";
import { pending, poll } from "../poll.ts";

const HANDSHAKE_TIME = 3000;
const TRIES_PER_SERVER = 4;

/** Each API server has a certificate of its own, so the one that is shown tells which has answered. */
async function whoAnswers({ shell, signal: outer }: ReadContext, url: string): Promise<string | undefined> {
  const { connect } = await import("node:tls");
  const { hostname, port } = new URL(url);
  const ask = async (signal: AbortSignal) => {
    const socket = await shell.connect(hostname.replace(/^\[|\]$/g, ""), Number(port || 443), signal);
    // Nothing is sent, so there is nothing to protect.
    const secure = connect({ socket, rejectUnauthorized: false }).on("error", () => {});
    try {
      await once(secure, "secureConnect", { signal });
      return secure.getPeerCertificate().fingerprint256;
    } finally {
      secure.destroy();
      socket.destroy();
    }
  };
  return within(HANDSHAKE_TIME, ask, outer).catch(() => {
    outer.throwIfAborted();
    return undefined;
  });
}

const ownUrl = ({ components }: Layout) => components["kube-apiserver"]?.health_url ?? "";
const urlOf = (endpoint: string) => `https://${endpoint}${/:\d+$/.test(endpoint) ? "" : ":6443"}`;

/**
 * Whether the endpoint spreads connections over this host and others. One that does not, such as a floating address
 * or a proxy that ends TLS, cannot show that it has taken the host back.
 */
export async function isBalancedOver(context: ReadContext, layout: Layout, endpoint: string, servers: number) {
  const own = servers > 1 && endpoint ? await whoAnswers(context, ownUrl(layout)) : undefined;
  const seen = new Set<string>();
  for (let tries = 0; own && tries < servers * TRIES_PER_SERVER; tries++) {
    const answer = await whoAnswers(context, urlOf(endpoint));
    if (!answer) return false;
    if (seen.add(answer).has(own) && seen.size > 1) return true;
  }
  return false;
}

export async function awaitServedThrough(context: ReadContext, layout: Layout, endpoint: string): Promise<void> {
  let own: string | undefined;
  const check = async () => {
    own ??= await whoAnswers(context, ownUrl(layout));
    return (own && own === (await whoAnswers(context, urlOf(endpoint)))) || pending("only other hosts answer there");
  };
  const what = `${endpoint} to serve from ${context.shell.host.name} again`;
  await poll(check, { what, signal: context.signal, interval: 100, progress: (text) => context.progress(text) });
}

const FENCE_TABLE = "inet keelhaul_fence";

// The entry expires by itself, in case the run is killed. A starting API server must reach itself, so the host is
// let through. The pause is for handshakes under way.
const FENCE = `command -v nft >/dev/null || exit 0
nft -f - <<END
table ${FENCE_TABLE}
delete table ${FENCE_TABLE}
table ${FENCE_TABLE} {
  set ports { type inet_service; flags timeout; elements = { $PORT timeout 10s }; }
  chain input { type filter hook input priority -200; iif != lo tcp dport @ports tcp flags & (syn | ack) == syn reject with tcp reset; }
}
END
sleep 0.2`;

/**
 * An API server that stops drops the connections that it has just accepted. Refusing new ones a moment earlier
 * makes the load balancer take them elsewhere. A host that cannot do this only misses that courtesy.
 */
export async function turnClientsAway(
  { shell, signal }: ApplyContext,
  { api_port, components }: Layout,
): Promise<void> {
  if (components["kube-apiserver"]?.flags["shutdown-delay-duration"]) return;
  await shell.exec({ script: FENCE, env: { PORT: String(api_port) }, signal });
}

export async function letClientsIn({ shell, signal }: ApplyContext): Promise<void> {
  await shell.exec({ script: `nft delete table ${FENCE_TABLE}`, signal });
}
