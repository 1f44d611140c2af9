import { createReadStream, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { messageOf, Refused } from "../errors.ts";
import { sha256Of, sha256OfStream } from "../net/checksums.ts";
import { saveVerified } from "../net/save.ts";
import { readText } from "../source/text.ts";
import { isRecord } from "../source/values.ts";

const FORMAT = 1;
export const INDEX = "backup.json";
export const SNAPSHOT = "etcd.db";

/** How a host runs its etcd member. Paths are the host's. */
export const memberSchema = z.object({
  name: z.string(),
  peer_urls: z.array(z.string()),
  data_dir: z.string(),
  /** A pod's image; empty under systemd. */
  image: z.string(),
});

export type MemberSetup = z.infer<typeof memberSchema>;

const fileName = z.string().regex(/^\w[^/]*$/);

const indexSchema = z.object({
  created: z.string(),
  /** The hashes of the certificate authorities' keys. */
  identity: z.object({ cluster: z.array(z.string()).min(1), etcd: z.array(z.string()) }),
  kubernetes_version: z.string(),
  etcd: z.object({ version: z.string(), revision: z.int() }),
  hosts: z.record(z.string(), z.object({ archive: fileName, member: memberSchema.optional() })),
  files: z.record(fileName, z.object({ sha256: z.string(), bytes: z.int() })),
});

export type BackupIndex = z.infer<typeof indexSchema>;

export const archiveName = (host: string): string => `host-${encodeURIComponent(host)}.tar.gz`;

const digestOf = (index: object) => sha256Of(JSON.stringify(index));

/** Written last, so a folder that has it is a whole backup. */
export function writeIndex(folder: string, index: BackupIndex): Promise<void> {
  const document = { keelhaul: "backup", format: FORMAT, sha256: digestOf(index), ...index };
  return saveVerified(join(folder, INDEX), [Buffer.from(`${JSON.stringify(document, null, 2)}\n`)]);
}

function parseIndex(path: string): BackupIndex {
  let document: unknown;
  try {
    document = JSON.parse(readText(path));
  } catch (error) {
    throw new Refused(`${path} cannot be read: ${messageOf(error)}`);
  }
  const { keelhaul, format, sha256, ...index } = isRecord(document) ? document : {};
  if (keelhaul !== "backup") throw new Refused(`${path} is not the index of a keelhaul backup`);
  if (format !== FORMAT) {
    throw new Refused(`${path} has format ${JSON.stringify(format)}, and this keelhaul reads format ${FORMAT}`);
  }
  const { data } = indexSchema.safeParse(index);
  if (!data || sha256 !== digestOf(index)) throw new Refused(`${path} is damaged: it does not match its checksum`);
  return data;
}

/** The index of a backup, once every file in it has matched its checksum. */
export async function readBackup(folder: string): Promise<BackupIndex> {
  if (!existsSync(join(folder, INDEX))) {
    const why = existsSync(folder) ? `it holds no ${INDEX}` : "there is no such folder";
    throw new Refused(`${folder} is not a finished backup: ${why}. Name the folder that \`backup\` printed.`);
  }
  const index = parseIndex(join(folder, INDEX));
  for (const name of [SNAPSHOT, ...Object.values(index.hosts).map(({ archive }) => archive)]) {
    const path = join(folder, name);
    if (!existsSync(path) || !statSync(path).isFile()) throw new Refused(`the backup is damaged: ${path} is missing`);
    if ((await sha256OfStream(createReadStream(path))) !== index.files[name]?.sha256) {
      throw new Refused(`the backup is damaged: ${path} does not match its checksum`);
    }
  }
  return index;
}
