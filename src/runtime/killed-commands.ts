import { selectHosts } from "../inventory/index.ts";
import type { History } from "../journal/history.ts";
import { outwaitOldCommands } from "../lock/old-commands.ts";
import type { LockOptions } from "../lock/types.ts";
import type { Connections } from "./connections.ts";
import type { Job } from "./job.ts";

/** An undo must not overtake a command that its run left going, which could then make the change once more. */
export async function outwaitKilledCommands(
  histories: History[],
  { inventory }: Job,
  { hosts }: Connections,
  say: LockOptions["say"],
  signal: AbortSignal,
): Promise<void> {
  for (const { latest, open, debts } of histories) {
    if (open.size === 0 || debts.size === 0) continue;
    const names = new Set([
      ...[...open.values()].map(({ host }) => host),
      ...[...debts.values()].map(({ undo }) => undo.at ?? undo.host),
    ]);
    const known = [...inventory.hosts.values(), ...selectHosts(inventory, "localhost")];
    const shells = [...new Set(known)].filter(({ name }) => names.has(name)).map((host) => hosts.reader(host));
    await outwaitOldCommands(shells, { counts: (run) => run === latest?.run, say }, signal);
  }
}
