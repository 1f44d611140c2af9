import { z } from "zod";
import { type ApplyContext, defineAction, type ReadContext } from "../../action.ts";
import { abortable, within } from "../../async.ts";
import { whySilent } from "../../backup/survey.ts";
import { outputOf } from "../../control-plane/sections.ts";
import { Refused, StepFailed } from "../../errors.ts";
import { isTimeout, pending, poll } from "../../poll.ts";
import { noInput } from "../control-plane/shared.ts";

/** A connection to a host that went down under it stays silent. */
const SILENCE = 5000;

const input = z.strictObject({
  poweroff: noInput.describe("Powers this host off, and waits until it no longer answers"),
  command: z.string().default("systemctl poweroff").describe("What powers it off"),
});

async function bootId({ shell, signal }: ReadContext): Promise<string> {
  const result = await shell.probe({ script: "cat /proc/sys/kernel/random/boot_id", signal });
  return outputOf(result, shell, "read the boot id").trim();
}

async function ask({ shell, signal }: ApplyContext, script: string): Promise<void> {
  try {
    const result = await shell.exec({ script, signal });
    if (result.exit < 128) outputOf(result, shell, "power off");
  } catch (error) {
    // The host may go before it has answered. If it has not heard, the wait that follows says so.
    const cut = error instanceof StepFailed && ["unreachable", "unknown-outcome"].includes(error.detail.reason);
    if (signal.aborted || !cut) throw error;
  }
}

export const poweroff = defineAction<z.infer<typeof input>>({
  name: "poweroff",
  input,
  fields: { command: "script" },
  needs: () => ["host"],
  timeout: 10 * 60_000,
  describe: ({ command }) => ({
    summary: "power off",
    detail: command,
    disruptions: [{ kind: "poweroff" }],
  }),

  async inspect(_input, context) {
    const { shell, signal } = context;
    const { name, vars } = shell.host;
    if (name === "localhost" || vars.ansible_connection === "local") {
      throw new Refused(`${name} is the machine that keelhaul runs on, so it cannot be powered off`);
    }
    if (await whySilent(shell, signal)) return { state: "right", note: "it does not answer" };
    const disruptions = [{ kind: "poweroff" as const, target: name }];
    return {
      state: "change",
      change: { disruptions, outlivesLock: true, memo: await bootId(context) },
      data: undefined,
    };
  },

  async apply({ command }, _data, context) {
    const { shell, signal } = context;
    await ask(context, command);
    async function check() {
      const ping = (limited: AbortSignal) => abortable(whySilent(shell, limited), limited);
      const silence = await within(SILENCE, ping, signal).catch((error: unknown) => {
        if (signal.aborted || !isTimeout(error)) throw error;
        return "it is silent";
      });
      return silence ?? pending("it still answers");
    }
    await poll(check, { what: `${shell.host.name} to power off`, signal, interval: 500 });
  },

  // A host that has been started again since is not powered off twice.
  async reattach(_input, memo, context) {
    return (await whySilent(context.shell, context.signal)) || (await bootId(context)) !== memo ? {} : undefined;
  },
});
