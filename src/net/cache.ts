import { createReadStream, existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { abortable } from "../async.ts";
import { StepFailed } from "../errors.ts";
import { isUnreachable } from "../poll.ts";
import { describeBytes } from "../source/limits.ts";
import { type Artifact, checkDigest, digestIn, fileNameOf, sha256Of, sha256OfStream } from "./checksums.ts";
import { displayUrl, fetchOk } from "./fetch.ts";
import { saveVerified } from "./save.ts";

export interface CacheOptions {
  signal: AbortSignal;
  progress?(text: string): void;
}

/** It can be copied to another machine. */
export function cacheFolder(): string {
  const { KEELHAUL_CACHE_DIR, XDG_CACHE_HOME } = process.env;
  return KEELHAUL_CACHE_DIR || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "keelhaul", "downloads");
}

const noteOf = ({ url, checksum_url = "" }: Artifact) =>
  join(cacheFolder(), "checksums", sha256Of(`${displayUrl(url)}\n${displayUrl(checksum_url)}`));

const underWay = new Map<string, { work: Promise<string>; signal: AbortSignal }>();

/** Many hosts ask at once. If the one whose work they share gives up, the next takes it over. */
async function shared(key: string, signal: AbortSignal, start: () => Promise<string>): Promise<string> {
  const entry = underWay.get(key) ?? { work: start().finally(() => underWay.delete(key)), signal };
  underWay.set(key, entry);
  try {
    return await abortable(entry.work, signal);
  } catch (error) {
    if (signal.aborted || !entry.signal.aborted) throw error;
    return shared(key, signal, start);
  }
}

/** The digest that the artifact must have. With no way to its `checksum_url`, the one that the cache was filled by. */
export async function expectedDigest(artifact: Artifact, signal: AbortSignal): Promise<string> {
  const { url, sha256, checksum_url } = artifact;
  if (sha256) return sha256.toLowerCase();
  if (!checksum_url) throw new StepFailed(`${displayUrl(url)} has no checksum`);
  const note = noteOf(artifact);
  return shared(note, signal, async () => {
    try {
      return digestIn(await (await fetchOk(checksum_url, { signal })).text(), artifact);
    } catch (error) {
      if (!isUnreachable(error) || !existsSync(note)) throw error;
      return digestIn(await readFile(note, "utf8"), artifact);
    }
  });
}

async function* received(url: string, options: CacheOptions): AsyncGenerator<Buffer> {
  const { headers, body } = await fetchOk(url, { signal: options.signal });
  const total = headers["content-length"] ? ` of ${describeBytes(Number(headers["content-length"]))}` : "";
  const name = fileNameOf(url);
  let bytes = 0;
  for await (const chunk of body) {
    options.progress?.(`${name}: ${describeBytes((bytes += chunk.length))}${total}`);
    yield chunk;
  }
}

/** The path of a verified copy on this machine, which is downloaded if it is missing or damaged. */
export function cachedFile(url: string, digest: string, options: CacheOptions): Promise<string> {
  const path = join(cacheFolder(), "sha256", digest);
  return shared(path, options.signal, async () => {
    if (existsSync(path) && (await sha256OfStream(createReadStream(path))) === digest) return path;
    await saveVerified(path, received(url, options), { verify: (found) => checkDigest(url, digest, found) });
    return path;
  });
}

/** After this, a `download` of the artifact needs no network. */
export async function fillCache(artifact: Artifact, options: CacheOptions): Promise<{ path: string; sha256: string }> {
  const sha256 = await expectedDigest(artifact, options.signal);
  const path = await cachedFile(artifact.url, sha256, options);
  if (artifact.checksum_url) await saveVerified(noteOf(artifact), [Buffer.from(`${sha256}\n`)]);
  return { path, sha256 };
}
