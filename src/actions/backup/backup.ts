import { existsSync, readdirSync } from "node:fs";
import { chmod, mkdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { z } from "zod";
import { type ApplyContext, defineAction, type ReadContext } from "../../action.ts";
import { archiveName, type BackupIndex, readBackup, SNAPSHOT, writeIndex } from "../../backup/format.ts";
import { packHostFiles } from "../../backup/host-files.ts";
import { stateHosts, type Survey, surveyHost, whySilent } from "../../backup/survey.ts";
import { Refused, StepFailed } from "../../errors.ts";
import { sha256Of } from "../../net/checksums.ts";
import { saveVerified } from "../../net/save.ts";
import { etcdSnapshot } from "../control-plane/etcd-snapshot.ts";

const snapshotFacts = z.object({ sha256: z.string(), bytes: z.int(), revision: z.int(), version: z.string() });

const summaryOf = (folder: string) =>
  `save a snapshot of etcd, and the control plane's keys and settings, in ${folder}`;

const resultOf = (path: string, { created, etcd, hosts }: BackupIndex) => ({
  outputs: { path, created, revision: etcd.revision, hosts: Object.keys(hosts) },
});

/** A cluster that has lost a host needs its backup most, so that is only a warning. */
async function surveyAll(context: ReadContext): Promise<Survey[]> {
  const surveys = stateHosts(context.inventory).map(async (host) => {
    const silence = await whySilent(context.shellOn(host), context.signal);
    if (!silence) return [await surveyHost(context, host)];
    context.note({ kind: "warning", text: `The backup lacks the files of ${host.name}: ${silence}` });
    return [];
  });
  return (await Promise.all(surveys)).flat().filter(({ layout }) => layout.kind !== "none" || layout.components.etcd);
}

async function fill(folder: string, first: Survey, surveys: Survey[], context: ApplyContext): Promise<BackupIndex> {
  const created = new Date().toISOString();
  const snapshot = join(folder, SNAPSHOT);
  const saved = await etcdSnapshot.apply?.({ etcd_snapshot: snapshot }, snapshot, context);
  const { sha256, bytes, revision, version } = snapshotFacts.parse(saved?.outputs);
  const index: BackupIndex = {
    created,
    identity: first.identity,
    kubernetes_version: first.layout.components["kube-apiserver"]?.version ?? "",
    etcd: { version, revision },
    hosts: {},
    files: { [SNAPSHOT]: { sha256, bytes } },
  };
  const packing = surveys.map(({ host, layout }) => packHostFiles(context.shellOn(host), layout, context.signal));
  const archives = await Promise.all(packing);
  for (const [at, { host, member }] of surveys.entries()) {
    const [archive, content = Buffer.alloc(0)] = [archiveName(host.name), archives[at]];
    await saveVerified(join(folder, archive), [content]);
    index.hosts[host.name] = { archive, member };
    index.files[archive] = { sha256: sha256Of(content), bytes: content.length };
  }
  await writeIndex(folder, index);
  return readBackup(folder);
}

export const backup = defineAction<{ backup: string }, { path: string; first: Survey; surveys: Survey[] }>({
  name: "backup",
  input: z.strictObject({ backup: z.string().min(1).describe("A new folder on this machine") }),
  needs: () => [],
  timeout: 30 * 60_000,
  describe: ({ backup: folder }) => ({ summary: summaryOf(folder) }),

  async inspect({ backup: folder }, context) {
    const path = context.pathOf(folder);
    if (existsSync(path) && readdirSync(path).length > 0) throw new Refused(`${path} is not empty`);
    const surveys = await surveyAll(context);
    const first = surveys.find(({ identity, layout }) => layout.api_port && identity.cluster.length > 0);
    if (!first) throw new StepFailed("no control-plane host that answers has a cluster on it");
    return { state: "change", change: { summary: summaryOf(path) }, data: { path, first, surveys } };
  },

  async apply(_input, { path, first, surveys }, context) {
    // The folder takes its name only when it is whole, and has been read back.
    const partial = join(dirname(path), `.${basename(path)}.partial`);
    await rm(partial, { recursive: true, force: true });
    await mkdir(partial, { recursive: true, mode: 0o700 });
    try {
      await chmod(partial, 0o700);
      const index = await fill(partial, first, surveys, context);
      await rename(partial, path);
      return resultOf(path, index);
    } finally {
      await rm(partial, { recursive: true, force: true });
    }
  },

  async reattach({ backup: folder }, _memo, context) {
    const path = context.pathOf(folder);
    return existsSync(path) && readdirSync(path).length > 0 ? resultOf(path, await readBackup(path)) : undefined;
  },
});
