import { StepFailed } from "../errors.ts";
import type { ApiResponse, Kube } from "../kube/types.ts";
import { isRecord } from "../source/values.ts";
import { type Claim, EXPIRY, parseClaim } from "./claim.ts";
import type { Answer, Bid, Place } from "./seat.ts";

const NAME = "keelhaul";
const LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
const CLAIM_KEY = "keelhaul/claim";
const ON_HOSTS_KEY = "keelhaul/holds-hosts";
/** The cluster's clock is known only to the second, and its servers differ a little. */
const CLOCK_SLACK = 2000;
const WRITE_TRIES = 3;

interface Lease {
  metadata: { name: string; resourceVersion?: string; annotations?: Record<string, string> };
  spec?: { holderIdentity?: string; acquireTime?: string; renewTime?: string; leaseTransitions?: number };
}

const microTime = (time: number) => new Date(time).toISOString().replace("Z", "000Z");
const claimOf = (lease: Lease) => parseClaim(lease.metadata.annotations?.[CLAIM_KEY]);

function leaseIn({ status, body, starting }: ApiResponse): Lease {
  if (status < 300) return body as Lease;
  const message = isRecord(body) && typeof body.message === "string" ? body.message : `status ${status}`;
  const passing = starting || [429, 502, 503, 504].includes(status);
  throw new StepFailed(`the Lease kube-system/${NAME}: ${message}`, { reason: passing ? "unreachable" : "api" });
}

/** `holdsHosts` tells whether this run has a majority of the control-plane hosts. */
export function leasePlace(kube: Kube, holdsHosts: () => boolean): Place {
  const path = `${LEASES}/${NAME}`;
  const now = () => kube.now() ?? Date.now();
  let ours: Lease | undefined;

  /** False of a Lease that an etcd restore has brought back. */
  function isNewerThanOurs({ spec }: Lease): boolean {
    if (!ours?.spec || (spec?.leaseTransitions ?? 0) <= (ours.spec.leaseTransitions ?? 0)) return false;
    return Date.parse(spec?.acquireTime ?? "") > Date.parse(ours.spec.acquireTime ?? "") - CLOCK_SLACK;
  }

  function obstacle(lease: Lease, { dead }: Bid): Answer | undefined {
    const by = claimOf(lease);
    if (isNewerThanOurs(lease)) return { state: "overtaken", by };
    const { holderIdentity, renewTime = "" } = lease.spec ?? {};
    const fresh = now() - Date.parse(renewTime) < EXPIRY + CLOCK_SLACK;
    const lostItsHosts = lease.metadata.annotations?.[ON_HOSTS_KEY] === "true" && holdsHosts();
    if (!holderIdentity || !fresh || lostItsHosts || by.token === dead) return undefined;
    return { state: "taken", by, beat: renewTime, running: true };
  }

  function renewed(lease: Lease | undefined, claim: Claim, isOurs: boolean) {
    const annotations = { [CLAIM_KEY]: JSON.stringify(claim), [ON_HOSTS_KEY]: String(holdsHosts()) };
    const time = microTime(now());
    const taken = { acquireTime: time, leaseTransitions: (lease?.spec?.leaseTransitions ?? -1) + 1 };
    return {
      apiVersion: "coordination.k8s.io/v1",
      kind: "Lease",
      metadata: { name: NAME, resourceVersion: lease?.metadata.resourceVersion, annotations },
      spec: {
        ...(isOurs ? lease?.spec : taken),
        holderIdentity: `${claim.user}@${claim.machine}/${claim.run}`,
        leaseDurationSeconds: EXPIRY / 1000,
        renewTime: time,
      },
    };
  }

  return {
    async claim(bid, signal) {
      for (let tries = 1; ; tries++) {
        const found = await kube.request({ path, signal });
        const lease = found.status === 404 ? undefined : leaseIn(found);
        const isOurs = lease !== undefined && claimOf(lease).token === bid.claim.token;
        const answer = lease && !isOurs ? obstacle(lease, bid) : undefined;
        if (answer) return answer;
        const body = renewed(lease, bid.claim, isOurs);
        const written = await kube.request({
          method: lease ? "PUT" : "POST",
          path: lease ? path : LEASES,
          body,
          signal,
        });
        if (written.status === 409 && tries < WRITE_TRIES) continue;
        ours = leaseIn(written);
        return { state: "held", from: lease?.spec?.holderIdentity && !isOurs ? claimOf(lease) : undefined };
      }
    },
    // The Lease stays, so that a run that was cut off meanwhile can tell that it was overtaken.
    async release(_, signal) {
      const body = { ...ours, spec: { ...ours?.spec, holderIdentity: undefined } };
      await kube.request({ method: "PUT", path, body, signal });
    },
  };
}
