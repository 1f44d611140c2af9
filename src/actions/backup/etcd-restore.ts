import { createReadStream } from "node:fs";
import { z } from "zod";
import { type ApplyContext, defineAction, type ReadContext, type Undo } from "../../action.ts";
import { memberSchema } from "../../backup/format.ts";
import { BUILD, PREPARE, REVERT, STATE, SWAP } from "../../backup/restore-scripts.ts";
import { faultOf } from "../../control-plane/health.ts";
import { readLayout } from "../../control-plane/layout.ts";
import { outputOf } from "../../control-plane/sections.ts";
import { parsePairs } from "../../host/shell.ts";
import { stopOwnComponents } from "../teardown/stop-components.ts";

const staged = memberSchema.extend({
  snapshot: z.string().describe("The file on this machine"),
  sha256: z.string(),
  cluster: z.string().describe("Every member, as --initial-cluster lists them"),
  bump: z.int().positive().describe("How far to move the revision"),
});

const dataDir = z.string().startsWith("/").describe("etcd's data folder on the host");

const placesOf = (folder: string, run: string) => ({
  DATA: folder,
  WORK: `${folder}/keelhaul-restore-${run}`,
  ASIDE: `${folder}/member.before-${run}`,
});

type Places = ReturnType<typeof placesOf>;

async function stateOf(env: Places, { shell, signal }: ReadContext) {
  return parsePairs(outputOf(await shell.probe({ script: STATE, env, signal }), shell, "read etcd's data folder"));
}

/** It stops the member itself, since a reboot may have started it after an earlier step did so. */
async function moveData(script: string, env: Places, context: ApplyContext): Promise<void> {
  const { shell, signal, key } = context;
  await stopOwnComponents(context, await readLayout(shell, signal));
  outputOf(await shell.runOnce(key, { script, env, signal }), shell, "move etcd's data");
}

/** These commands may be repeated, but not beside one that is still running. */
async function outwait(_input: unknown, _memo: unknown, { shell, key, signal }: ApplyContext) {
  await shell.attach(key, signal);
  return undefined;
}

export const etcdStage = defineAction<{ etcd_stage: z.infer<typeof staged> }, Places>({
  name: "etcd_stage",
  input: z.strictObject({ etcd_stage: staged.describe("This host's entry in the members that can_restore gives") }),
  needs: () => ["host"],
  timeout: 30 * 60_000,
  describe: ({ etcd_stage: { data_dir } }) => ({
    summary: `build a member's data from the snapshot, beside that in ${data_dir}`,
    detail: BUILD,
  }),
  async inspect({ etcd_stage: { data_dir } }, context) {
    const places = placesOf(data_dir, context.runId);
    const step = { file: { path: places.WORK, absent: true, directory: true } };
    const tidy: Undo = { title: `remove ${places.WORK}`, step, when: "always" };
    if ((await stateOf(places, context)).staged) return { state: "right" };
    return { state: "change", change: { undos: [tidy] }, data: places };
  },
  async apply({ etcd_stage: member }, places, { shell, signal, key, runId }) {
    outputOf(await shell.exec({ script: PREPARE, env: places, signal }), shell, `make ${places.WORK}`);
    await shell.write(`${places.WORK}/snapshot.db`, createReadStream(member.snapshot), { mode: "0600", signal });
    const env = {
      ...places,
      IMAGE: member.image,
      SHA256: member.sha256,
      NAME: member.name,
      PEER_URLS: member.peer_urls.join(","),
      CLUSTER: member.cluster,
      // A new token gives a new cluster id, so a member with the old data can never join.
      TOKEN: `keelhaul-${runId}`,
      BUMP: String(member.bump),
    };
    outputOf(await shell.runOnce(key, { script: BUILD, env, signal }), shell, "restore the snapshot");
  },
  reattach: outwait,
});

export const etcdSwap = defineAction<{ etcd_swap: string }, Places>({
  name: "etcd_swap",
  input: z.strictObject({ etcd_swap: dataDir }),
  needs: () => ["host"],
  describe: ({ etcd_swap: folder }) => ({
    summary: `set the data in ${folder} aside, and put the restored data in its place`,
    detail: SWAP,
    disruptions: [{ kind: "irreversible", target: "all changes to the cluster since the backup" }],
  }),
  async inspect({ etcd_swap: folder }, context) {
    const places = placesOf(folder, context.runId);
    const state = await stateOf(places, context);
    if (state.aside && !state.staged) return { state: "right", result: { outputs: { aside: places.ASIDE } } };
    const step = { etcd_unswap: { data_dir: folder, run: context.runId } };
    const undos: Undo[] = [{ title: "put etcd's old data back", step, when: "failure" }];
    return { state: "change", change: { undos }, data: places };
  },
  async apply(_input, places, context) {
    await moveData(SWAP, places, context);
    return { outputs: { aside: places.ASIDE } };
  },
  reattach: outwait,
});

export const etcdUnswap = defineAction<{ etcd_unswap: { data_dir: string; run: string } }, Places>({
  name: "etcd_unswap",
  input: z.strictObject({ etcd_unswap: z.strictObject({ data_dir: dataDir, run: z.string().regex(/^[\w-]+$/) }) }),
  needs: () => ["host"],
  describe: ({ etcd_unswap: { data_dir } }) => ({ summary: `put the old data in ${data_dir} back`, detail: REVERT }),
  async inspect({ etcd_unswap: { data_dir, run } }, context) {
    const { shell, signal } = context;
    const places = placesOf(data_dir, run);
    if (!(await stateOf(places, context)).aside) return { state: "right" };
    const layout = await readLayout(shell, signal);
    const { etcd } = layout.components;
    if (!etcd || (await faultOf(shell, layout, etcd, signal))) return { state: "change", change: {}, data: places };
    // Someone has started it since, and clients may have written to it.
    context.note({ kind: "left", text: `etcd on ${shell.host.name} is serving the restored data, which stays.` });
    return { state: "right" };
  },
  apply: (_input, places, context) => moveData(REVERT, places, context),
  reattach: outwait,
});
