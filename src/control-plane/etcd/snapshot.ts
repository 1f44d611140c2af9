import { createHash } from "node:crypto";
import { mkdir, open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { StepFailed } from "../../errors.ts";
import type { EtcdClient } from "./client.ts";

const DIGEST_BYTES = 32;

/** Passes a snapshot's bytes on, and throws at their end unless the last 32 are the SHA-256 of the rest. */
export async function* verified(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const hash = createHash("sha256");
  let tail = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const joined = Buffer.concat([tail, chunk]);
    hash.update(joined.subarray(0, -DIGEST_BYTES));
    tail = joined.subarray(-DIGEST_BYTES);
    yield chunk;
  }
  if (!hash.digest().equals(tail)) throw new StepFailed("the etcd snapshot does not match its own hash");
}

async function* blobs(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  for await (const line of createInterface({ input: Readable.from(body) })) {
    const { result, error } = JSON.parse(line) as { result?: { blob?: string }; error?: { message: string } };
    if (!result) throw new StepFailed(`etcd broke off the snapshot: ${error?.message}`, { reason: "api" });
    yield Buffer.from(result.blob ?? "", "base64");
  }
}

/** Saves a member's snapshot on this machine. The path gets either a whole, verified file, or nothing. */
export async function saveSnapshot(
  client: EtcdClient,
  endpoint: string,
  path: string,
  { signal, progress }: { signal: AbortSignal; progress: (bytes: number) => void },
): Promise<{ bytes: number; sha256: string }> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const partial = `${path}.partial`;
  // A run that was killed leaves one.
  await rm(partial, { force: true });
  const file = await open(partial, "wx", 0o600);
  const hash = createHash("sha256");
  let bytes = 0;
  try {
    const { body } = await client.open(endpoint, "/maintenance/snapshot", {}, signal);
    try {
      for await (const chunk of verified(blobs(body))) {
        await file.appendFile(chunk);
        hash.update(chunk);
        progress((bytes += chunk.length));
      }
    } finally {
      body.destroy();
    }
    await file.sync();
    await rename(partial, path);
    return { bytes, sha256: hash.digest("hex") };
  } finally {
    await file.close();
    await rm(partial, { force: true });
  }
}
