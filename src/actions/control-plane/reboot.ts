import { z } from "zod";
import { type ApplyContext, defineAction, type ReadContext, type Result } from "../../action.ts";
import { abortable, within } from "../../async.ts";
import { guardingEtcd, quorumBlockers } from "../../control-plane/etcd/guard.ts";
import { awaitHealthy } from "../../control-plane/health.ts";
import { readLayout } from "../../control-plane/layout.ts";
import { outputOf } from "../../control-plane/sections.ts";
import { type Layout, type QuorumPolicy, quorumPolicy } from "../../control-plane/types.ts";
import { Refused, StepFailed } from "../../errors.ts";
import { isTimeout, pending, poll } from "../../poll.ts";
import { noInput } from "./shared.ts";

const BOOT_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
/** A connection to a host that went down under it stays silent. */
const READ_TIME = 15_000;

const input = z.strictObject({
  reboot: noInput.describe("Reboots this host, and waits for a new boot id"),
  command: z.string().default("systemctl reboot").describe("What reboots it"),
  quorum: quorumPolicy,
});

interface Memo {
  bootId: string;
  /** The reboot holds the etcd mutex until the member is healthy again. */
  guarded: boolean;
}

const memoOf = (layout: Layout, quorum: QuorumPolicy): Memo => ({
  bootId: layout.boot_id,
  guarded: quorum !== "ignore" && layout.etcd.runs_as !== "none",
});

function awaitNewBoot(context: ReadContext, old: string): Promise<string> {
  const { shell, signal } = context;
  async function check() {
    const script = "cat /proc/sys/kernel/random/boot_id";
    const ask = (limited: AbortSignal) => abortable(shell.probe({ script, signal: limited }), limited);
    const answer = await within(READ_TIME, ask, signal).catch((error: unknown) => {
      if (signal.aborted || !isTimeout(error)) throw error;
    });
    const id = answer?.exit === 0 ? answer.stdout.trim() : "";
    if (!BOOT_ID.test(id)) return pending("its boot id cannot be read");
    return id === old ? pending("it still has the old boot id") : id;
  }
  const progress = (reason: string) => context.progress(reason);
  return poll(check, { what: `${shell.host.name} to reboot`, signal, interval: 500, progress });
}

async function proved(context: ApplyContext, { bootId, guarded }: Memo): Promise<Result> {
  const id = await awaitNewBoot(context, bootId);
  if (guarded) await awaitHealthy(context, "etcd");
  return { outputs: { old_boot_id: bootId, boot_id: id } };
}

export const reboot = defineAction<z.infer<typeof input>, Layout>({
  name: "reboot",
  input,
  fields: { command: "script" },
  needs: () => ["host"],
  timeout: 20 * 60_000,
  describe: ({ command }) => ({
    summary: "reboot",
    detail: command,
    disruptions: [{ kind: "reboot" }],
  }),

  async inspect({ quorum }, context) {
    const { host } = context.shell;
    if (host.name === "localhost" || host.vars.ansible_connection === "local") {
      throw new Refused(`${host.name} is the machine that keelhaul runs on, so it cannot be rebooted`);
    }
    const layout = await readLayout(context.shell, context.signal);
    const change = {
      disruptions: [{ kind: "reboot" as const, target: host.name }],
      blockers: await quorumBlockers(context, layout, quorum),
      memo: memoOf(layout, quorum),
    };
    return { state: "change", change, data: layout };
  },

  apply({ command, quorum }, layout, context) {
    const { shell, signal, key } = context;
    return guardingEtcd(context, layout, quorum, async () => {
      const result = await shell.runOnce(key, { script: command, signal }).catch((error: unknown) => {
        // The reboot may well end the command that asked for it.
        if (signal.aborted || !(error instanceof StepFailed) || error.detail.reason !== "unknown-outcome") throw error;
      });
      if (result && result.exit < 128) outputOf(result, shell, "reboot");
      return proved(context, memoOf(layout, quorum));
    });
  },

  reattach(_input, stored, context) {
    const memo = stored as Memo;
    const { shell, signal, key } = context;
    async function finish() {
      const back = { what: `${shell.host.name} to answer`, signal, interval: 500 };
      const outcome = await poll(() => shell.attach(key, signal), back);
      const failed = typeof outcome === "object" && outcome.exit > 0 && outcome.exit < 128;
      const unasked = outcome === "never-started" && (await readLayout(shell, signal)).boot_id === memo.bootId;
      return failed || unasked ? undefined : proved(context, memo);
    }
    return memo.guarded ? context.exclusive("etcd", finish) : finish();
  },
});
