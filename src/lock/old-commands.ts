import { within } from "../async.ts";
import { formatDuration } from "../duration.ts";
import { Refused } from "../errors.ts";
import { RUNNING_SCRIPT } from "../host/records.ts";
import type { HostReader } from "../host/types.ts";
import { isTimeout, isUnreachable, pending, poll } from "../poll.ts";
import type { LockOptions } from "./types.ts";

const PATIENCE = 15 * 60_000;

interface Options extends Pick<LockOptions, "say"> {
  counts(this: void, run: string): boolean;
  patience?: number;
}

/**
 * Waits until no run that `counts` has a detached command on these hosts. One that cannot be reached is passed over.
 * A command's own deadline died with its run, so after `patience` this refuses.
 */
export async function outwaitOldCommands(
  shells: HostReader[],
  { counts, say, patience = PATIENCE }: Options,
  outer: AbortSignal,
): Promise<void> {
  async function outwait(shell: HostReader, signal: AbortSignal): Promise<void> {
    let reason: string | undefined;
    async function check() {
      const command = { script: RUNNING_SCRIPT, bare: true, signal };
      const result = await shell.probe(command).catch((error: unknown) => {
        if (reason || !isUnreachable(error)) throw error;
      });
      const running = [...(result?.stdout ?? "").matchAll(/^(.+) (\d+)$/gm)];
      const [, run, group] = running.find(([, id = ""]) => counts(id)) ?? [];
      if (!run) return undefined;
      const found = `a command of run ${run} is still running on ${shell.host.name}, as process group ${group}`;
      if (found !== reason) say(`Waiting: ${found}`, { urgent: true });
      return pending((reason = found));
    }
    await poll(check, { what: "the lock", signal }).catch((error: unknown) => {
      if (outer.aborted || !isTimeout(error)) throw error;
      const cause = reason ?? `${shell.host.name} has not said whether a command of another run is running`;
      throw new Refused(`after ${formatDuration(patience)}, ${cause}. Let it finish or end it, and try again`);
    });
  }
  await within(patience, (signal) => Promise.all(shells.map((shell) => outwait(shell, signal))), outer);
}
