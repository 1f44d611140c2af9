import { OTHER_RUNS_SCRIPT } from "../host/records.ts";
import type { HostReader } from "../host/types.ts";
import { isUnreachable, pending, poll } from "../poll.ts";
import type { LockOptions } from "./types.ts";

/** Waits until no other run has a detached command on these hosts. One that cannot be reached is passed over. */
export async function outwaitOldCommands(shells: HostReader[], options: LockOptions, signal: AbortSignal) {
  async function outwait(shell: HostReader): Promise<void> {
    let said = false;
    async function check() {
      const command = { script: OTHER_RUNS_SCRIPT, env: { RUN: options.holder.run }, bare: true, signal };
      const result = await shell.probe(command).catch((error: unknown) => {
        if (said || !isUnreachable(error)) throw error;
      });
      const [run] = result?.stdout.split("\n") ?? [];
      if (!run) return undefined;
      const reason = `a command of run ${run} is still running on ${shell.host.name}`;
      if (!said) options.say(`Waiting: ${reason}`);
      said = true;
      return pending(reason);
    }
    await poll(check, { what: "the lock", signal });
  }
  await Promise.all(shells.map(outwait));
}
