import type { Leftover } from "../engine/events.ts";
import { hostsOf, sharedTitle, withoutHost } from "./hosts.ts";
import { bold, dim, red, yellow } from "./style.ts";
import { groupBy, oneLine, paragraphs } from "./text.ts";

export const LEFTOVER_HEADINGS = { owed: "Still owed (not put back)", kept: "Kept on purpose" };

/** One sentence for each leftover, or for all the hosts that share it. */
export function describeLeftovers(leftovers: Leftover[], state: Leftover["state"]): { what: string; why: string }[] {
  const groups = groupBy(
    leftovers.filter((leftover) => leftover.state === state),
    ({ run, title, why, host }) => withoutHost(`${run}\n${title}\n${why}`, host),
  );
  return [...groups.values()].map((group) => {
    const [{ run, why }] = group;
    const hosts = hostsOf(group);
    // Several on one host differ in an address, which must not be lost.
    const titles = group.every(({ host }) => host === group[0].host)
      ? [...new Set(group.map(({ title }) => title))].join("; ")
      : sharedTitle(group);
    const what = hosts && !titles.includes(hosts) ? `${titles} on ${hosts}` : titles;
    return { what: oneLine(what), why: oneLine(`${why} (run ${run})`) };
  });
}

export function formatLeftovers(leftovers: Leftover[]): string {
  const section = (state: Leftover["state"], paint = yellow) => {
    const items = describeLeftovers(leftovers, state).flatMap(({ what, why }) => [`  - ${what}`, `    ${dim(why)}`]);
    return items.length > 0 ? [bold(paint(`${LEFTOVER_HEADINGS[state]}:`)), ...items] : [];
  };
  return paragraphs([section("owed", red), section("kept")]);
}
