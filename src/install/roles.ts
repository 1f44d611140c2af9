import { hostPort } from "../net/subnet.ts";
import type { Survey } from "./survey.ts";

/** `found`: it starts the cluster with the others that do. `absent`: it is no member, and `--limit` leaves it out. */
export type Role = "member" | "found" | "join" | "absent";

export interface Roles {
  of: Map<Survey, Role>;
  /** A cluster exists, if only in part, so no new one may be made. */
  live: boolean;
  /** The control plane that has the CA, or will make it. */
  source?: Survey;
  /** etcd's `--initial-cluster` for the founders. */
  foundingWith: string;
}

export const peerUrl = ({ address }: Survey): string => `https://${hostPort(address, 2380)}`;

export const holdsCluster = ({ stage }: Survey): boolean => stage !== "blank" && stage !== "staged";

/**
 * Who founds and who joins, from what is on the hosts alone. `surveys` has every control plane.
 * All founders are staged before any starts, so once one has started, a host that is not staged with it must join.
 */
export function assignRoles(surveys: Survey[], isChosen: (survey: Survey) => boolean): Roles {
  const live = surveys.some(holdsCluster);
  const controlPlanes = surveys.filter(({ controlPlane }) => controlPlane);
  const started = controlPlanes.find(({ stage }) => stage === "founding");

  function roleOf(survey: Survey): Role {
    const { stage, controlPlane, foundingWith } = survey;
    if (stage === "member") return "member";
    if (!isChosen(survey)) return "absent";
    const isFellow = stage === "staged" && foundingWith === started?.foundingWith;
    return controlPlane && (!live || stage === "founding" || isFellow) ? "found" : "join";
  }

  const of = new Map(surveys.map((survey) => [survey, roleOf(survey)]));
  const founders = controlPlanes.filter((survey) => of.get(survey) === "found");
  const members = controlPlanes.filter(({ stage }) => stage === "member");
  const candidates = live ? [...members, ...founders.filter(holdsCluster)] : founders;
  return {
    of,
    live,
    source: candidates.find(({ hasCaKey }) => hasCaKey) ?? candidates[0],
    foundingWith: started?.foundingWith ?? founders.map((survey) => `${survey.node}=${peerUrl(survey)}`).join(","),
  };
}
