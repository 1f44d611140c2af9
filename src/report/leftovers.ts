import type { Leftover } from "../engine/events.ts";
import { hostsOf, withoutHost } from "./hosts.ts";
import { bold, dim, red, yellow } from "./style.ts";
import { groupBy, oneLine, paragraphs } from "./text.ts";

export const LEFTOVER_HEADINGS = { owed: "Still owed (not put back)", kept: "Kept on purpose" };

/** One sentence for each leftover, or for all the hosts that share it. */
export function describeLeftovers(leftovers: Leftover[], state: Leftover["state"]): { what: string; why: string }[] {
  const groups = groupBy(
    leftovers.filter((leftover) => leftover.state === state),
    ({ run, title, why, host }) => (host ? withoutHost(`${run}\n${title}\n${why}`, host) : `${run} ${title} ${why}`),
  );
  return [...groups.values()].map(([{ run, title, host, why }, ...others]) => {
    const likewise = others.some((other) => other.host !== host) ? `, and likewise on ${hostsOf(others)}` : "";
    const titles = new Set([title, ...others.filter((other) => other.host === host).map((other) => other.title)]);
    const where = host && !title.includes(host) ? ` on ${host}` : "";
    return { what: oneLine([...titles].join("; ") + where + likewise), why: oneLine(`${why} (run ${run})`) };
  });
}

export function formatLeftovers(leftovers: Leftover[]): string {
  const section = (state: Leftover["state"], paint = yellow) => {
    const items = describeLeftovers(leftovers, state).flatMap(({ what, why }) => [`  - ${what}`, `    ${dim(why)}`]);
    return items.length > 0 ? [bold(paint(`${LEFTOVER_HEADINGS[state]}:`)), ...items] : [];
  };
  return paragraphs([section("owed", red), section("kept")]);
}
