import { z } from "zod";
import { defineAction } from "../../action.ts";
import { readLayout } from "../../control-plane/layout.ts";
import { Refused } from "../../errors.ts";
import { controlPlaneShells, servedVersion } from "../../upgrade/api-servers.ts";

export const apiServersAt = defineAction<{ api_servers_at: string }>({
  name: "api_servers_at",
  input: z.strictObject({ api_servers_at: z.string().min(1).describe("Refuses unless each one serves this version") }),
  fields: { api_servers_at: "text" },
  needs: () => ["cluster"],
  timeout: 60_000,
  describe: ({ api_servers_at: version }) => ({ summary: `check that every API server is at ${version}` }),
  async inspect({ api_servers_at: wanted }, context) {
    const { signal } = context;
    const behind = await Promise.all(
      controlPlaneShells(context).map(async (shell) => {
        const version = await servedVersion(shell, await readLayout(shell, signal), signal);
        return version === wanted ? [] : [`${shell.host.name} serves ${version}`];
      }),
    );
    const text = behind.flat().join(", ");
    if (text) throw new Refused(`not every API server is at ${wanted}: ${text}`);
    return { state: "right" };
  },
});
