import { delay, scoped } from "../async.ts";
import { readAnswer } from "./answers.ts";
import { ApiError } from "./errors.ts";
import { exchange, NoAnswer, type Route } from "./route.ts";

/** How long the first route has to itself. */
const HEAD_START = 300;
/** How long a ready server may take once one that is not ready has answered. */
const GRACE = 700;

export const readiness = async (route: Route, signal: AbortSignal): Promise<number> =>
  (await exchange(route, { path: "/readyz", patience: 10_000, signal }, readAnswer)).status;

/** The first route to a ready API server, or else to any. */
export async function chooseRoute(routes: Route[], signal: AbortSignal): Promise<Route> {
  const [first, ...others] = routes;
  if (first && others.length === 0) return first;
  return scoped(signal, async (choosing) => {
    const answered: Route[] = [];
    async function probe(route: Route): Promise<Route> {
      if ((await readiness(route, choosing)) < 500) return route;
      answered.push(route);
      await delay(GRACE, choosing);
      return answered[0] ?? route;
    }
    const direct = first && !first.tunnel ? probe(first) : undefined;
    const turn = direct && Promise.race([direct.then(() => delay(HEAD_START, choosing)), delay(HEAD_START, choosing)]);
    const tunnels = routes
      .filter((route) => route.tunnel)
      .map(async (route) => {
        await turn?.catch(() => undefined);
        return probe(route);
      });
    try {
      return await Promise.any(direct ? [direct, ...tunnels] : tunnels);
    } catch (error) {
      signal.throwIfAborted();
      const faults = (error as AggregateError).errors as Error[];
      const certificate = faults.find((fault) => fault instanceof NoAnswer && fault.certificate);
      throw certificate ?? new ApiError(faults.map(({ message }) => message).join("; "), { heals: true });
    }
  });
}
