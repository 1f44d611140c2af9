import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { differs } from "../../backup/restore-rules.ts";
import { authoritiesIn } from "../../backup/survey.ts";
import { readLayout } from "../../control-plane/layout.ts";
import { InvalidInput, Refused } from "../../errors.ts";
import type { Host } from "../../inventory/types.ts";
import { some } from "../../readiness/fields.ts";

async function authoritiesOn(context: ReadContext, host: Host): Promise<string[]> {
  const shell = context.shellOn(host);
  const { pki_dir } = await readLayout(shell, context.signal);
  return authoritiesIn(shell, `${pki_dir}/ca.crt`, context.signal).catch((error: unknown) => {
    // A damaged host is just what gets wiped.
    if (error instanceof InvalidInput) return [];
    throw error;
  });
}

export const sameCluster = defineAction<{ same_cluster: string[] }>({
  name: "same_cluster",
  input: z.strictObject({ same_cluster: z.array(z.string()).describe("Hosts that must not be of different clusters") }),
  needs: () => [],
  describe: () => ({ summary: "check that the hosts belong to one cluster" }),
  async inspect({ same_cluster: names }, context) {
    const hosts = names.flatMap((name) => context.inventory.hosts.get(name) ?? []);
    const found = await Promise.all(hosts.map(async (host) => ({ host, hashes: await authoritiesOn(context, host) })));
    const members = found.filter(({ hashes }) => hashes.length > 0);
    const planes = context.inventory.groups.get("control_plane") ?? [];
    const ours = members.find(({ host }) => planes.includes(host)) ?? members[0];
    const strangers = members.filter(({ hashes }) => ours && differs(hashes, ours.hashes)).map(({ host }) => host.name);
    if (!ours || strangers.length === 0) return { state: "right" };
    throw new Refused(
      `the certificate authority on ${some(strangers, 20)} is another cluster's than that on ${ours.host.name}. ` +
        "Correct the inventory, or take each cluster's hosts in a run of their own with --limit.",
    );
  },
});
