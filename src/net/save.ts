import { createHash, randomUUID } from "node:crypto";
import { mkdir, open, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";

/** Writes a file for its owner alone. It takes its place only once `verify` has seen its SHA-256 and not thrown. */
export async function saveVerified(
  path: string,
  chunks: AsyncIterable<Buffer> | Buffer[],
  verify: (digest: string) => void = () => {},
): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const temporary = join(dirname(path), `.keelhaul-${randomUUID()}`);
  const file = await open(temporary, "wx", 0o600);
  try {
    const hash = createHash("sha256");
    for await (const chunk of chunks) {
      hash.update(chunk);
      await file.appendFile(chunk);
    }
    verify(hash.digest("hex"));
    await file.sync();
    await rename(temporary, path);
  } finally {
    await file.close();
    await rm(temporary, { force: true });
  }
}
