import { createReadStream } from "node:fs";
import { z } from "zod";
import { type ApplyContext, defineAction, type ReadContext } from "../../action.ts";
import { within } from "../../async.ts";
import { messageOf, StepFailed } from "../../errors.ts";
import { endOfOutput, parsePairs, succeeded } from "../../host/shell.ts";
import type { Command } from "../../host/types.ts";
import { cachedFile, expectedDigest } from "../../net/cache.ts";
import { checkDigest, digestIn, fileNameOf, sha256Of } from "../../net/checksums.ts";
import { displayUrl } from "../../net/fetch.ts";
import { isUnreachable } from "../../poll.ts";
import { describeBytes } from "../../source/limits.ts";
import { DISCARD, DOWNLOAD, GET_TEXT, INSPECT, INSTALL, LOCATE, MEASURE } from "./download-scripts.ts";
import { fileMode, hideUrlPassword, hostPath, httpUrl } from "./fields.ts";
import { SET_ATTRIBUTES } from "./file-state.ts";

const PROGRESS_INTERVAL = 1000;
const DISCARD_TIMEOUT = 3000;

const spec = z
  .strictObject({
    url: httpUrl,
    path: hostPath,
    sha256: z
      .string()
      .regex(/^[\da-f]{64}$/i, "expected a SHA-256 digest of 64 hexadecimal digits")
      .toLowerCase()
      .optional(),
    checksum_url: httpUrl.optional().describe("Holds the digest, bare or as sha256sum lists it"),
    mode: fileMode.optional(),
    extract: z.boolean().optional().describe("Unpacks a tar archive into the folder `path`"),
  })
  .refine((download) => download.sha256 ?? download.checksum_url, "expected sha256 or checksum_url");

type Spec = z.infer<typeof spec>;

const originOf = ({ url, checksum_url = "" }: Spec) => sha256Of(`${displayUrl(url)}\n${displayUrl(checksum_url)}`);
const urlWord = (url: string) => new URL(url).href.replace(/["\\]/g, encodeURIComponent);

function commandFor(script: string, download: Spec, context: ReadContext, more: Record<string, string> = {}): Command {
  const { url, path, mode = "", extract } = download;
  const env = {
    FILE: path,
    MODE: mode,
    OWNER: "",
    EXTRACT: extract ? "yes" : "",
    // Several archives may share a folder, and several hosts a machine.
    STAMP: sha256Of(extract ? `${path}\n${fileNameOf(url)}` : path).slice(0, 32),
    SUFFIX: sha256Of(`${context.shell.host.name}\n${path}`).slice(0, 12),
    ...more,
  };
  return { script, env, bare: true, signal: context.signal };
}

/** The mirror may be in reach of the hosts alone. */
async function wantedDigest(download: Spec, context: ReadContext): Promise<string> {
  try {
    return await expectedDigest(download, context.signal);
  } catch (error) {
    if (!isUnreachable(error) || !download.checksum_url) throw error;
    const result = await context.shell.probe(
      commandFor(GET_TEXT, download, context, { URL: urlWord(download.checksum_url) }),
    );
    if (result.exit === 0) return digestIn(result.stdout, download);
    throw new StepFailed(`${error.message}; nor can the host: ${result.stderr.trim()}`);
  }
}

/** Gives the reason if the host cannot. */
async function downloadOnHost(download: Spec, context: ApplyContext): Promise<string | undefined> {
  const { shell } = context;
  const name = fileNameOf(download.url);
  let measuring: Promise<unknown> | undefined;
  async function measure() {
    const result = await shell.probe(commandFor(MEASURE, download, context)).catch(() => undefined);
    if (result?.exit === 0) context.progress(`${name}: ${describeBytes(Number(result.stdout))}`);
    measuring = undefined;
  }
  const timer = setInterval(() => void (measuring ??= measure()), PROGRESS_INTERVAL);
  try {
    const result = await shell.exec(commandFor(DOWNLOAD, download, context, { URL: urlWord(download.url) }));
    return result.exit === 0 ? undefined : endOfOutput(result);
  } finally {
    clearInterval(timer);
    await measuring;
  }
}

async function deliver(download: Spec, sha256: string, context: ApplyContext): Promise<void> {
  const { shell, signal } = context;
  const located = succeeded(await shell.exec(commandFor(LOCATE, download, context)), "prepare the download");
  const obstacle = await downloadOnHost(download, context);
  if (obstacle === undefined) return;
  const progress = (text: string) => context.progress(text);
  const copy = await cachedFile(download.url, sha256, { signal, progress }).catch((error: unknown) => {
    if (signal.aborted || !isUnreachable(error)) throw error;
    const here = `this machine has no copy in its cache and ${messageOf(error)}`;
    throw new StepFailed(`the host cannot download it (${obstacle}), and ${here}`);
  });
  progress(`${fileNameOf(download.url)}: sending it from this machine`);
  await shell.write(parsePairs(located.stdout).incoming ?? "", createReadStream(copy), { mode: "0600", signal });
}

export const download = defineAction<{ download: Spec }, { sha256: string; present: boolean }>({
  name: "download",
  input: z.strictObject({ download: spec.describe("A verified file or archive on the host") }),
  fields: { "download.mode": "text", "download.sha256": "text" },
  needs: () => ["host"],
  timeout: 30 * 60_000,
  describe: ({ download: { url, path, extract } }) => ({
    summary: `download ${displayUrl(url)} ${extract ? "and unpack it in" : "to"} ${path}`,
  }),
  async inspect({ download: wanted }, context) {
    hideUrlPassword(wanted.url, context);
    hideUrlPassword(wanted.checksum_url, context);
    const result = await context.shell.probe(commandFor(INSPECT, wanted, context));
    const said = parsePairs(succeeded(result, `download to ${wanted.path}`).stdout);
    const found = said.sha256?.slice(0, 64);
    const stamped = said.origin === originOf(wanted) ? found : undefined;
    const sha256 = wanted.sha256 ?? stamped ?? (await wantedDigest(wanted, context));
    const data = { sha256, present: found === sha256 };
    const basis = sha256Of(`${found} ${sha256}`);
    if (!data.present) return { state: "change", change: { detail: `sha256 ${sha256}`, basis }, data };
    const mode = said.mode?.padStart(4, "0");
    if (mode === wanted.mode) return { state: "right", result: { outputs: { sha256 } } };
    const summary = `change ${wanted.path}: mode ${mode} to ${wanted.mode}`;
    return { state: "change", change: { summary, basis }, data };
  },
  async apply({ download: wanted }, { sha256, present }, context) {
    const { shell } = context;
    if (present) {
      succeeded(await shell.exec(commandFor(SET_ATTRIBUTES, wanted, context)), `change ${wanted.path}`);
      return { outputs: { sha256 } };
    }
    try {
      await deliver(wanted, sha256, context);
      const result = await shell.exec(
        commandFor(INSTALL, wanted, context, { SHA256: sha256, ORIGIN: originOf(wanted) }),
      );
      checkDigest(wanted.url, sha256, parsePairs(succeeded(result, `install ${wanted.path}`).stdout).sha256 ?? "");
      return { outputs: { sha256 } };
    } finally {
      const discard = (signal: AbortSignal) => shell.exec({ ...commandFor(DISCARD, wanted, context), signal });
      await within(DISCARD_TIMEOUT, discard).catch(() => {});
    }
  },
});
