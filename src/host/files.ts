import { randomBytes } from "node:crypto";
import { PassThrough, Readable, Writable } from "node:stream";
import { within } from "../async.ts";
import type { Connection } from "./connection.ts";
import { resultOf } from "./session.ts";
import { programOf, succeeded } from "./shell.ts";
import type { WriteOptions } from "./types.ts";

/** Smaller content travels inside the command, in one round trip. */
const INLINE_BYTES = 256 * 1024;
const NO_SUCH_FILE = 44;

/** Makes $FILE safe as an argument, and follows a link. */
export const RESOLVE = `case $FILE in /*) ;; *) FILE=./$FILE ;; esac
[ ! -L "$FILE" ] || FILE=$(readlink -m "$FILE")`;

/** Sets $temporary, beside $FILE, and makes the folders above it. */
export const PREPARE = `${RESOLVE}
[ ! -e "$FILE" ] || [ -f "$FILE" ] || { echo "it is not a regular file" >&2; exit 1; }
[ -d "\${FILE%/*}/" ] || (umask 022; mkdir -p "\${FILE%/*}")
temporary=\${FILE%/*}/.keelhaul-$SUFFIX`;

/** Gives $temporary its $OWNER and $MODE, and puts it in the place of $FILE. */
export const COMMIT = `[ ! -e "$FILE" ] || chown --reference="$FILE" "$temporary" 2>/dev/null || [ -O "$FILE" ] || [ "$OWNER" ] ||
  { echo "its owner cannot be kept" >&2; exit 1; }
[ -z "$OWNER" ] || chown -- "$OWNER" "$temporary"
if [ -z "$MODE" ] && [ -e "$FILE" ]; then chmod --reference="$FILE" "$temporary"; else chmod -- "\${MODE:-644}" "$temporary"; fi
sync "$temporary"
mv -f "$temporary" "$FILE"`;

const TIDY = `trap '[ ! -e "$temporary" ] || rm -f "$temporary"' EXIT`;
const RECEIVE = `umask 077; cat >"$temporary"`;

// A file in a folder that may not be searched looks absent, and must not be taken for it.
const SEND = `${RESOLVE}
if [ ! -e "$FILE" ]; then
  folder=$FILE; until [ -e "$folder/" ]; do folder=\${folder%/*}; done
  [ ! -x "$folder/" ] || { echo "no such file" >&2; exit ${NO_SUCH_FILE}; }
fi
cat "$FILE"`;

export const newSuffix = (): string => randomBytes(6).toString("hex");

export async function readFile(connection: Connection, path: string, signal: AbortSignal) {
  const program = programOf({ script: SEND, env: { FILE: path } });
  let chunks: Buffer[] = [];
  const reply = await connection.repeat(() => {
    chunks = [];
    const sink = new Writable({ write: (chunk: Buffer, _, done) => (chunks.push(chunk), done()) });
    return { program, signal, sink };
  });
  if (reply.exit === NO_SUCH_FILE) return undefined;
  succeeded(resultOf(reply), `read ${path} on ${connection.host.name}`);
  return Buffer.concat(chunks);
}

export function streamFile(connection: Connection, path: string, signal: AbortSignal): Readable {
  const sink = new PassThrough();
  const unread = new AbortController();
  sink.once("close", () => unread.abort());
  async function send() {
    const program = programOf({ script: SEND, env: { FILE: path } });
    const reply = await connection.sessions.run({ program, sink, signal: AbortSignal.any([signal, unread.signal]) });
    succeeded(resultOf(reply), `read ${path} on ${connection.host.name}`);
    sink.end();
  }
  send().catch((error: unknown) => sink.destroy(connection.named(error) as Error));
  return sink;
}

export async function writeFile(
  connection: Connection,
  path: string,
  content: string | Uint8Array | Readable,
  { mode = "", owner = "", signal }: WriteOptions,
): Promise<void> {
  const env = { FILE: path, MODE: mode, OWNER: owner, SUFFIX: newSuffix() };
  const doing = `write ${path} on ${connection.host.name}`;
  if (!(content instanceof Readable) && Buffer.byteLength(content) <= INLINE_BYTES) {
    const script = [PREPARE, TIDY, RECEIVE, COMMIT].join("\n");
    succeeded(await connection.run({ script, env, stdin: content, signal }), doing);
    return;
  }
  // The host cannot tell the end of a stream from a lost connection, so a second command commits.
  const program = programOf({ script: [PREPARE, RECEIVE].join("\n"), env });
  const feed = content instanceof Readable ? content : Readable.from([content]);
  try {
    feed.on("error", () => {});
    succeeded(resultOf(await connection.sessions.run({ program, feed, signal })), doing);
    succeeded(await connection.run({ script: [PREPARE, COMMIT].join("\n"), env, signal }), doing);
  } catch (error) {
    feed.destroy();
    const script = `${PREPARE}; rm -f "$temporary"`;
    await within(3000, (brief) => connection.run({ script, env, signal: brief })).catch(() => {});
    throw connection.named(error);
  }
}
