import { createHash } from "node:crypto";
import { createReadStream, readFileSync } from "node:fs";
import { mkdir, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { run } from "../support/processes.ts";
import { sha256 } from "../support/tools.ts";

/** Writes files under `root`. A value is the text, `{text, mode}` or `{link}`. */
export async function writeTree(root, files) {
  for (const [name, value] of Object.entries<any>(files)) {
    const file = join(root, name);
    await mkdir(dirname(file), { recursive: true });
    await rm(file, { force: true });
    if (value.link && typeof value === "object") await symlink(value.link, file);
    else await writeFile(file, value.text ?? value, { mode: value.mode ?? 0o644 });
  }
}

export const removeTree = (...paths) => run("rm", ["-rf", "--one-file-system", ...paths]);

export async function digestOf(file) {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file, { highWaterMark: 2 ** 20 })) hash.update(chunk);
  return hash.digest("hex");
}

export const fingerprint = (...texts) => sha256(texts.join("\0")).slice(0, 10);

/** Changes when one of the lab's own source files does, so that what was cached from it is made again. */
export const sourceFingerprint = (...names) =>
  fingerprint(...["layout.ts", ...names].map((name) => readFileSync(join(import.meta.dirname, name), "utf8")));
