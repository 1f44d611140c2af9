import { limits } from "../source/limits.ts";
import { quote } from "./shell.ts";

/*
 * Each detached command has a record on its host: a file of lines, of which the last one counts.
 *   reserved WHO   not started, and only that engine process may start it
 *   started PID    flushed before the command starts
 *   exit STATUS    its output is complete, in RECORD.out and RECORD.err
 * The command holds a flock on the record while it lives, so "started" without the flock means that it was lost.
 */

/** Sets $kh_home, where a host keeps what must outlast a reboot. */
export const STATE_FOLDER = `if [ -w /var/lib ]; then kh_home=/var/lib/keelhaul
else kh_home=\${XDG_STATE_HOME:-$HOME/.local/state}/keelhaul; fi`;

const FOLDER = `${STATE_FOLDER}; kh_runs=$kh_home/runs`;

const READ = `kh_read() {
  kh_state=new kh_value=
  while read -r kh_word kh_rest; do kh_state=$kh_word kh_value=$kh_rest; done <"$kh_record"
}`;

/** Ends standard output with a line that holds the state. */
const REPORT = `exec 9>&-
[ ! -s "$kh_record.out" ] || cat "$kh_record.out"
[ ! -s "$kh_record.err" ] || cat "$kh_record.err" >&2
printf '\\n%s %s' "$kh_state" "$kh_value"`;

export interface RecordName {
  run: string;
  /** Safe as a file name. */
  file: string;
}

const opened = ({ run, file }: RecordName) => `${FOLDER}; ${READ}
kh_folder=$kh_runs/${quote(run)}; kh_record=$kh_folder/${file}
[ -d "$kh_folder" ] || (umask 077; mkdir -p "$kh_folder")
exec 9>>"$kh_record"`;

/**
 * The tails outlive a TERM, so that a command that was stopped still shows its last output.
 * No `||` may follow the command: bash would then ignore its `set -e`.
 */
function runner(program: string): string {
  const keep = (name: string) => `(trap '' TERM; exec tail -c ${limits.keptOutputBytes + 1} >"$1.${name}")`;
  return `{
  echo "started $$" >&9 && sync "$1" "\${1%/*}" || exit
  kh_exit=$({ { { (set --; ${program}) </dev/null 2>&1 >&7 6<&- 7>&- 8>&- 9>&-; echo $? >&8; } | ${keep("err")}; } 7>&1 |
    ${keep("out")}; } 8>&1)
  [ $? = 0 ] || exit
  [ ! -s "$1.out" ] || sync "$1.out"
  [ -z "$kh_exit" ] || echo "exit $kh_exit" >&9
}`;
}

const holding = (folder: string) => `[ ! -r ${quote(folder)} ] || { exec 6<${quote(folder)}; flock -s 6 || :; }`;

/** Starts the command unless its record forbids that, waits for it, and reports. */
export const startScript = (name: RecordName, who: string, program: string, holds?: string): string => `${opened(name)}
${holds ? holding(holds) : ""}
flock 9; kh_read
if [ "$kh_state" = new ] || [ "$kh_state $kh_value" = "reserved ${who}" ]; then
  printf %s ${quote(runner(program))} | setsid sh -s "$kh_record" >/dev/null 2>&1 || :
  kh_read
  [ "$kh_state" = exit ] || { exec 9>>"$kh_record"; flock 9; }
fi
${REPORT}`;

/** Waits and reports. A command that has not started is reserved, so that a start still on its way comes to nothing. */
export const attachScript = (name: RecordName, who: string): string => `${opened(name)}
flock 9; kh_read
case $kh_state in new | reserved) echo "reserved ${who}" >&9; kh_state=reserved ;; esac
${REPORT}`;

/** Ends the command's process group, or keeps it from starting, and reports. */
export const stopScript = (name: RecordName): string => `${opened(name)}
kh_signal=TERM kh_wait=0
until flock -w $kh_wait 9; do
  kh_read; kh_wait=0.1
  if [ "$kh_state" = started ]; then
    kh_group=$kh_value; kill -s $kh_signal -- "-$kh_group" 2>/dev/null || break
    kh_signal=KILL kh_wait=2
  fi
done
[ -z "$kh_group" ] || kill -s KILL -- "-$kh_group" 2>/dev/null || :
kh_read
case $kh_state in new | reserved) echo "reserved nobody" >&9 ;; esac
${REPORT}`;

export const forgetScript = (name: RecordName): string => `${opened(name)}
rm -f "$kh_record.out" "$kh_record.err" "$kh_record"`;

export const forgetRunScript = (run: string): string => `${FOLDER}
rm -rf "$kh_runs"/${quote(run)}`;

/** Prints the run and the process group of each command that is still running. */
export const RUNNING_SCRIPT = `${FOLDER}; ${READ}
for kh_record in "$kh_runs"/*/*; do
  case $kh_record in *.out | *.err) continue ;; esac
  [ -f "$kh_record" ] && kh_read || continue
  if [ "$kh_state" = started ] && ! flock -n "$kh_record" true; then kh_run=\${kh_record%/*}; echo "\${kh_run##*/} $kh_value"; fi
done`;
