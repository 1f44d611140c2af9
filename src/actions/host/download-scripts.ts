import { COMMIT, PREPARE, RESOLVE } from "../../host/files.ts";
import { STATE_FOLDER } from "../../host/records.ts";

/*
 * A stamp says what was last put at a path: its digest, where it came from, and the size and time of each file.
 * While those still fit, nothing is hashed and no mirror is asked.
 */
const PLACES = `${STATE_FOLDER}
stamp=$kh_home/downloads/$STAMP; incoming=$stamp.$SUFFIX
${RESOLVE}
describe() { (cd "$FILE" 2>/dev/null && xargs -r -d '\\n' stat -c '%s %.9Y' -- <"$stamp.names") ; }
[ "$EXTRACT" ] || describe() { stat -c '%s %.9Y' "$FILE"; }`;

/** Prints `sha256`, `origin` and `mode`, as far as they are known. */
export const INSPECT = `${PLACES}
[ -e "$FILE" ] || exit 0
if [ "$EXTRACT" ]; then kind=folder; [ -d "$FILE" ]; else kind=file; [ -f "$FILE" ]; fi ||
  { echo "it is not a $kind" >&2; exit 1; }
[ -z "$MODE" ] || stat -c mode=%a "$FILE"
if [ -s "$stamp" ] && { read -r digest origin; read -r files; } <"$stamp" && [ "$(echo $(describe 2>/dev/null))" = "$files" ]; then
  echo "sha256=$digest"; echo "origin=$origin"
elif [ -z "$EXTRACT" ]; then
  printf sha256=; sha256sum <"$FILE"
fi`;

// The URL may hold a password, so it goes in on standard input. $URL has no quote, backslash or space.
const GET = `get() {
  if command -v curl >/dev/null; then
    printf 'url = "%s"\\n' "$URL" | curl -qgfsSL --connect-timeout 5 --speed-limit 1 --speed-time 30 -K -
  elif command -v wget >/dev/null; then
    printf '%s\\n' "$URL" | wget -q --tries=1 --connect-timeout=5 --dns-timeout=5 --read-timeout=30 -O - -i - ||
      { echo "wget failed" >&2; return 1; }
  else echo "it has neither curl nor wget" >&2; return 1; fi
}`;

export const GET_TEXT = `${GET}; get`;

const MAKE_FOLDER = `(umask 077; mkdir -p "\${stamp%/*}")`;

/** Prints where the file is to arrive. What a killed run left there goes. */
export const LOCATE = `${PLACES}; ${MAKE_FOLDER}; rm -f "$incoming"; echo "incoming=$incoming"`;

export const DOWNLOAD = `${PLACES}; ${GET}; get >"$incoming"`;

export const MEASURE = `${PLACES}; stat -c %s "$incoming"`;

export const DISCARD = `${PLACES}; rm -f "$incoming"`;

/** Prints `sha256`, and goes on only if that is $SHA256. */
export const INSTALL = `${PLACES}
found=$(sha256sum <"$incoming"); found=\${found%% *}; echo "sha256=$found"
[ "$found" = "$SHA256" ] || exit 0
rm -f "$stamp"
if [ "$EXTRACT" ]; then
  names=$(tar --quoting-style=literal -tf "$incoming")
  (umask 022; mkdir -p "$FILE")
  tar --no-same-owner --no-overwrite-dir --keep-directory-symlink -xf "$incoming" -C "$FILE"
  printf '%s\\n' "$names" | sed '\\|/$|d; s|^/*||' >"$stamp.names"
  (cd "$FILE"; xargs -r -d '\\n' sync -- <"$stamp.names" 2>/dev/null) || :
  [ -z "$MODE" ] || chmod "0$MODE" "$FILE"
else
  ${PREPARE}
  (umask 077; cat "$incoming" >"$temporary") || { rm -f "$temporary"; exit 1; }
  ${COMMIT}
fi
{ echo "$SHA256 $ORIGIN"; echo $(describe); } >"$stamp"`;
