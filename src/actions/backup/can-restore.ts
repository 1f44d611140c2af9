import { join } from "node:path";
import { z } from "zod";
import { defineAction, type ReadContext } from "../../action.ts";
import { type BackupIndex, readBackup, SNAPSHOT } from "../../backup/format.ts";
import { objections, revisionBump, strangers } from "../../backup/restore-rules.ts";
import { stateHosts, type Survey, surveyHost, whySilent } from "../../backup/survey.ts";
import { Etcd } from "../../control-plane/etcd/cluster.ts";
import { Refused, StepFailed } from "../../errors.ts";
import type { Host } from "../../inventory/types.ts";
import { isUnreachable } from "../../poll.ts";

async function reach(context: ReadContext, host: Host): Promise<Survey> {
  const silence = await whySilent(context.shellOn(host), context.signal);
  if (!silence) return surveyHost(context, host);
  const advice = "Bring it back, or if it is gone for good, take it out of the inventory";
  throw new StepFailed(`a restore needs ${host.name}: ${silence}. ${advice}.`, { reason: "unreachable" });
}

/** What a host gets. One that has lost its control plane gets its own files back, and is the member that it was. */
async function shareOf({ host, layout, member: present }: Survey, backup: BackupIndex, context: ReadContext) {
  const { signal } = context;
  const shell = context.shellOn(host);
  const saved = backup.hosts[host.name];
  const isControlPlane = context.inventory.groups.get("control_plane")?.includes(host) ?? false;
  const isBare = isControlPlane ? !layout.api_port : !present;
  const member = present ?? (isBare ? saved?.member : undefined);
  const faults: string[] = [];
  if (isBare && !saved) {
    context.note({ kind: "left", text: `${host.name} is blank and not in the backup. Run \`install\` to add it.` });
  } else if (isBare) {
    const needed = [isControlPlane && "kubelet", member?.image === "" && "etcd"].filter((name) => name !== false);
    const script = 'for name in $NEEDED; do command -v "$name" >/dev/null || echo "$name"; done';
    const missing = (await shell.probe({ script, env: { NEEDED: needed.join(" ") }, signal })).stdout.trim();
    if (missing)
      faults.push(
        `${host.name} lacks ${missing.replace("\n", " and ")}, which a backup does not hold: run \`install\`, then \`reset\`, first`,
      );
    const { ips } = await shell.facts(signal);
    const [address] = /(?<=\/\/\[?)([\d.]+(?=:)|[\da-f:]+(?=\]))/.exec(member?.peer_urls[0] ?? "") ?? [];
    if (address && !ips.includes(address))
      faults.push(`${host.name} no longer has ${address}, its address in the backup`);
    return { host: host.name, member, faults, files: { archive: saved?.archive ?? "", units: needed } };
  }
  return { host: host.name, member, faults };
}

export const canRestore = defineAction<{ can_restore: string }>({
  name: "can_restore",
  input: z.strictObject({ can_restore: z.string().min(1).describe("The folder of a backup on this machine") }),
  needs: () => [],
  timeout: 30 * 60_000,
  describe: ({ can_restore: folder }) => ({ summary: `verify the backup ${folder}, and that it fits these hosts` }),

  async inspect({ can_restore: folder }, context) {
    const path = context.pathOf(folder);
    const backup = await readBackup(path);
    const surveys = await Promise.all(stateHosts(context.inventory).map((host) => reach(context, host)));
    const unfit = surveys.flatMap((survey) => objections(survey, backup));
    if (unfit.length > 0) throw new Refused(unfit.join("\n"));

    const shares = await Promise.all(surveys.map((survey) => shareOf(survey, backup, context)));
    const members = shares.flatMap(({ host, member }) => (member ? [{ host, member }] : []));
    const setups = members.map(({ member }) => member);
    const live = await new Etcd(context).status().catch((error: unknown) => {
      if (!isUnreachable(error)) throw error;
      return undefined;
    });
    const faults = [...shares.flatMap((share) => share.faults), ...strangers(live, setups)];
    if (members.length === 0) faults.push("no host of the groups control_plane and etcd is an etcd member");
    if (faults.length > 0) throw new Refused(faults.join("\n"));

    const common = {
      snapshot: join(path, SNAPSHOT),
      sha256: backup.files[SNAPSHOT]?.sha256,
      cluster: setups.flatMap(({ name, peer_urls }) => peer_urls.map((url) => `${name}=${url}`)).join(","),
      bump: revisionBump(backup.etcd.revision, live?.revision ?? 0, Date.now()),
    };
    const bare = shares.flatMap(({ host, files }) =>
      files ? [[host, { ...files, archive: join(path, files.archive) }] as const] : [],
    );
    const outputs = {
      created: backup.created,
      hosts: shares
        .filter(({ files }, at) => files ?? surveys[at]?.layout.etcd.endpoints.length)
        .map(({ host }) => host),
      members: Object.fromEntries(members.map(({ host, member }) => [host, { ...member, ...common }])),
      bare: Object.fromEntries(bare),
    };
    return { state: "right", note: `it was made at ${backup.created}`, result: { outputs } };
  },
});
