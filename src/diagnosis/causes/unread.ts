import type { Finding } from "../../errors.ts";
import { oneLine, some } from "../../readiness/fields.ts";
import type { Evidence } from "../evidence.ts";

/** What could not be looked at. It comes last: it is a limit of the diagnosis, not a cause. */
export function unreadFindings({ objects, apiError }: Evidence): Finding[] {
  const { denied } = objects;
  if (denied.length === 0 || apiError) return [];
  const kinds = [...new Set(denied.map(({ query }) => query.kind))];
  return [
    {
      cause: "denied-read",
      summary: `Reading ${some(kinds, 6)} was denied or failed, so a fault there would not be seen.`,
      chain: [],
      evidence: denied.map(({ query, message }) => `${query.kind}: ${oneLine(message)}`),
    },
  ];
}
