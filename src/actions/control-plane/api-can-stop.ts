import { z } from "zod";
import { defineAction } from "../../action.ts";
import { readLayout } from "../../control-plane/layout.ts";
import { requireApiCanStop } from "../../control-plane/other-api-servers.ts";
import { noInput } from "./shared.ts";

export const apiCanStop = defineAction({
  name: "api_can_stop",
  input: z.strictObject({ api_can_stop: noInput.describe("Refuses if only this host's API server works") }),
  needs: () => ["host"],
  timeout: 60_000,
  describe: () => ({ summary: "check that another API server serves" }),
  async inspect(_input, context) {
    await requireApiCanStop(context, await readLayout(context.shell, context.signal));
    return { state: "right" };
  },
});
