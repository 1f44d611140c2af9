import type { Result } from "../action.ts";
import { delay, within } from "../async.ts";
import { formatDuration } from "../duration.ts";
import { StepFailed } from "../errors.ts";
import type { HostReader } from "../host/types.ts";
import { ApiError, statusMessage } from "../kube/errors.ts";
import type { Kube } from "../kube/types.ts";
import { displayUrl, type FetchOptions, fetchUrl } from "../net/fetch.ts";
import { isTimeout, isUnreachable, Pending, pending, poll } from "../poll.ts";
import type { GateContext } from "./types.ts";

const ATTEMPT = 5000;

/** A condition that cannot be watched, and is asked again and again. */
export type Check = (signal: AbortSignal) => Promise<Result | Pending>;

export interface HttpCheck extends Pick<FetchOptions, "ca" | "insecure"> {
  url: string;
  /** Any 2xx if absent. */
  status?: number[];
  contains?: string;
}

/** One attempt that hangs must not use up the whole wait. */
function brief(check: Check): Check {
  return (signal) =>
    within(ATTEMPT, check, signal).catch((error: unknown) => {
      if (signal.aborted || !isTimeout(error)) throw error;
      return pending(`no answer in ${formatDuration(ATTEMPT)}`);
    });
}

export function httpCheck({ url, status, contains, ca, insecure }: HttpCheck, from?: HostReader): Check {
  return brief(async (signal) => {
    const response = await fetchUrl(url, { ca, insecure, signal, connect: from?.connect.bind(from) });
    const isWanted = status ? status.includes(response.status) : response.status >= 200 && response.status < 300;
    if (isWanted && contains !== undefined) {
      const text = await response.text();
      return text.includes(contains) ? {} : pending(`the answer does not contain ${JSON.stringify(contains)}`);
    }
    response.body.destroy();
    return isWanted ? {} : pending(`${displayUrl(url)} answered ${response.status}`);
  });
}

export function tcpCheck(address: string, port: number, from?: HostReader): Check {
  return brief(async (signal) => {
    const { dialDirectly } = await import("../net/connect.ts");
    try {
      (await (from ? from.connect(address, port, signal) : dialDirectly(address, port, signal)))
        .on("error", () => {})
        .destroy();
      return {};
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === undefined) throw error;
      return pending(`cannot connect: ${code}`);
    }
  });
}

export function commandCheck(shell: HostReader, script: string, env?: Record<string, string>): Check {
  return async (signal) => {
    const { exit, stdout, stderr } = await shell.probe({ script, env, signal });
    if (exit === 0) return { exit, stdout };
    const lastLine = (stderr.trim() || stdout.trim()).split("\n").at(-1);
    return pending(`it exits with ${exit}${lastLine ? `: ${lastLine}` : ""}`);
  };
}

export function apiCheck(kube: Kube, path: string): Check {
  return brief(async (signal) => {
    const response = await kube.request({ path, signal }).catch((error: unknown) => {
      // `poll` takes every unreachable API for one that will come back.
      throw error instanceof ApiError && !error.heals ? new StepFailed(error.message, { reason: "api" }) : error;
    });
    const { status, body } = response;
    if (status === 200) return { stdout: typeof body === "string" ? body : JSON.stringify(body) };
    const failing = typeof body === "string" ? body.match(/^\[-\].*/gm) : undefined;
    return pending(`${path} answered ${status}: ${failing?.join(", ") ?? statusMessage(response)}`);
  });
}

export function checkOnce(check: Check, signal: AbortSignal): Promise<Result | Pending> {
  return check(signal).catch((error: unknown) => {
    if (isUnreachable(error)) return pending(error.message);
    throw error;
  });
}

/** Asks quickly at first, and less often as the wait grows. */
export function waitForCheck(
  check: Check,
  { what, stableFor = 0 }: { what: string; stableFor?: number },
  context: Pick<GateContext, "signal" | "progress">,
): Promise<Result> {
  const started = performance.now();
  let holdsSince: number | undefined;
  async function round(signal: AbortSignal): Promise<Result | Pending> {
    await delay(Math.min((performance.now() - started) / 30, 500), signal);
    const answer = await checkOnce(check, signal);
    holdsSince = answer instanceof Pending ? undefined : (holdsSince ?? performance.now());
    if (holdsSince === undefined || performance.now() - holdsSince >= stableFor) return answer;
    return pending(`it holds, but not yet for ${formatDuration(stableFor)}`);
  }
  return poll(round, { what, signal: context.signal, interval: 25, progress: (reason) => context.progress?.(reason) });
}
