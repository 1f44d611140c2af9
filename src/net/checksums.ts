import { createHash } from "node:crypto";
import { posix } from "node:path";
import { unescape } from "node:querystring";
import { StepFailed } from "../errors.ts";
import { displayUrl } from "./fetch.ts";

export interface Artifact {
  url: string;
  sha256?: string;
  checksum_url?: string;
}

export const sha256Of = (content: string | Uint8Array): string => createHash("sha256").update(content).digest("hex");

export async function sha256OfStream(chunks: AsyncIterable<Buffer>): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest("hex");
}

export const fileNameOf = (url: string): string => unescape(posix.basename(new URL(url).pathname));

/** The artifact's digest in the text at its `checksum_url`: a bare digest, or the output of sha256sum. */
export function digestIn(text: string, { url, checksum_url = "" }: Artifact): string {
  const name = fileNameOf(url);
  const entries = [...text.matchAll(/^[ \t]*([\da-f]{64})(?:[ \t]+\*?(.*?))?[ \t]*$/gim)];
  const named = entries.filter(([, , file = ""]) => posix.basename(file) === name);
  const digests = new Set((entries.length === 1 ? entries : named).map(([, digest = ""]) => digest.toLowerCase()));
  const [digest] = digests;
  if (digest && digests.size === 1) return digest;
  throw new StepFailed(`${displayUrl(checksum_url)} has ${digest ? "more than one" : "no"} SHA-256 digest for ${name}`);
}

export function checkDigest(url: string, expected: string, found: string): void {
  if (found === expected) return;
  throw new StepFailed(`wrong checksum for ${displayUrl(url)}: expected sha256 ${expected}, got ${found}`);
}
