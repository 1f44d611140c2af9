import { RESOLVE } from "../../host/files.ts";
import { parsePairs, succeeded } from "../../host/shell.ts";
import type { HostReader } from "../../host/types.ts";
import { sha256Of } from "../../net/checksums.ts";

/** A larger file is compared by its digest, and has no diff. */
export const DIFF_BYTES = 1024 * 1024;

export interface FileState {
  kind: "file" | "folder" | "link" | "special file";
  /** Four octal digits. */
  mode: string;
  /** Each by name, then by number. */
  user: string[];
  group: string[];
  size: number;
  /** Every user of the host may read it, so its content is no secret. */
  public: boolean;
  sha256?: string;
  content?: Buffer;
}

const KINDS: Record<string, FileState["kind"]> = { "-": "file", d: "folder", l: "link" };

// stat describes the file, then each folder above it. The first of those that exists must be searchable.
const SCRIPT = `if [ "$FOLLOW" ]; then ${RESOLVE}; fi
case $FILE in /*) ;; *) FILE=$PWD/$FILE ;; esac
folder=$FILE; while [ "$folder" ]; do folder=\${folder%/*}; [ ! -e "$folder/" ] || set -- "$@" "$folder/"; done
if [ ! -e "$FILE" ] && [ ! -L "$FILE" ]; then
  [ -x "$1" ] || { echo "no permission to look in $1" >&2; exit 1; }
  exit 0
fi
found=$(stat -c '%A %a %U %u %G %g %s' "$FILE" "$@"); IFS='
'; printf stat=; printf '%s,' $found; echo
[ -f "$FILE" ] && [ ! -L "$FILE" ] || exit 0
size=\${found%%
*}
if [ "\${size##* }" -le ${DIFF_BYTES} ]; then printf content=; base64 -w0 <"$FILE"; else printf sha256=; sha256sum <"$FILE"; fi`;

/** One round trip. Undefined if nothing is there. */
export async function fileState(
  shell: HostReader,
  path: string,
  { signal, follow = true }: { signal: AbortSignal; follow?: boolean },
): Promise<FileState | undefined> {
  const env = { FILE: path, FOLLOW: follow ? "yes" : "" };
  const result = await shell.probe({ script: SCRIPT, env, bare: true, signal });
  const said = parsePairs(succeeded(result, `inspect ${path}`).stdout);
  if (!said.stat) return undefined;
  const [own = "", ...folders] = said.stat.split(",").filter(Boolean);
  const [letters = "", mode = "", user = "", uid = "", group = "", gid = ""] = own.split(" ");
  const content = said.content === undefined ? undefined : Buffer.from(said.content, "base64");
  return {
    kind: KINDS[letters.charAt(0)] ?? "special file",
    mode: mode.padStart(4, "0"),
    user: [user, uid],
    group: [group, gid],
    size: Number(own.split(" ").at(-1)),
    public: letters[7] === "r" && folders.every((folder) => /^.{9}[xt]/.test(folder)),
    sha256: content ? sha256Of(content) : said.sha256?.slice(0, 64),
    content,
  };
}

/** How the mode and owner would change, in words. */
export function attributeChanges(state: FileState, { mode, owner }: { mode?: string; owner?: string }): string[] {
  const [user, group] = owner?.split(":") ?? [];
  const ownerDiffers = (user && !state.user.includes(user)) || (group && !state.group.includes(group));
  return [
    ...(mode && mode !== state.mode ? [`mode ${state.mode} to ${mode}`] : []),
    ...(ownerDiffers ? [`owner ${state.user[0]}:${state.group[0]} to ${owner}`] : []),
  ];
}

export function basisOf(state: FileState | undefined, ...more: string[]): string {
  return sha256Of(JSON.stringify([state?.kind, state?.sha256, state?.mode, state?.user[1], state?.group[1], ...more]));
}

/** Works on $FILE, with $OWNER and $MODE. The fifth digit makes chmod clear a folder's set-id bits too. */
export const SET_ATTRIBUTES = `${RESOLVE}
[ -z "$OWNER" ] || chown -- "$OWNER" "$FILE"
[ -z "$MODE" ] || chmod "0$MODE" "$FILE"`;
