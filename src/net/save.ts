import { createHash, randomUUID } from "node:crypto";
import { mkdir, open, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";

interface Saving {
  /** Sees the SHA-256. The file takes its place only if this does not throw. */
  verify?(this: void, digest: string): void;
  /** Names the unfinished file, for `discardUnfinished`. */
  key?: string;
}

const unfinished = (path: string, key: string) => join(dirname(path), `.keelhaul-${key}`);

/** Removes what a writer with this key left when it was killed. */
export const discardUnfinished = (path: string, key: string): Promise<void> =>
  rm(unfinished(path, key), { force: true });

/** Writes a file for its owner alone. */
export async function saveVerified(
  path: string,
  chunks: AsyncIterable<Buffer> | Buffer[],
  { verify, key = randomUUID() }: Saving = {},
): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const temporary = unfinished(path, key);
  const file = await open(temporary, "wx", 0o600);
  try {
    const hash = createHash("sha256");
    for await (const chunk of chunks) {
      hash.update(chunk);
      await file.appendFile(chunk);
    }
    verify?.(hash.digest("hex"));
    await file.sync();
    await rename(temporary, path);
  } finally {
    await file.close();
    await discardUnfinished(path, key);
  }
}
