import { parsePairs, succeeded } from "../host/shell.ts";
import type { HostWriter } from "../host/types.ts";
import { EXPIRY, parseClaim } from "./claim.ts";
import type { Place } from "./seat.ts";

// Both folders are in memory, so a reboot empties them. Without root, the lock binds only the runs of one user.
const OPEN = `umask 077
if [ -w /run ]; then folder=/run/keelhaul; else folder=/dev/shm/keelhaul-$(id -u); fi
[ -d "$folder" ] || mkdir -p "$folder"
[ -O "$folder" ] && [ ! -L "$folder" ] || { echo "$folder belongs to another user" >&2; exit 1; }
cd "$folder"; exec 9>>guard; flock -w 5 9
token= beat=0 running= claim=
[ ! -s lock ] || read -r token beat running claim <lock || :`;

// Times are the host's uptime in milliseconds, which no clock setting moves. `last` outlives a release.
const CLAIM = `${OPEN}
read -r now _ </proc/uptime; now=$((\${now%.*} * 1000 + 1\${now#*.}0 - 1000))
if [ "$RUNNING_FOR" ] && [ -s last ] && read -r last_token last_beat last_claim <last &&
  [ "$last_token" != "$TOKEN" ] && { [ "$WAS_LAST" ] || [ $((now - last_beat + 20)) -lt "$RUNNING_FOR" ]; }; then
  printf 'state=overtaken\\nclaim=%s\\n' "$last_claim"; exit
fi
[ "$token" != "$TOKEN" ] || claim=
if [ "$claim" ] && [ "$token" != "$DEAD" ] && [ $((now - beat)) -lt ${EXPIRY} ]; then
  printf 'state=taken\\nbeat=%s\\nrunning=%s\\nclaim=%s\\n' "$beat" "$running" "$claim"; exit
fi
running=no
[ -z "$RUNNING_FOR" ] || { running=yes; printf '%s\\n' "$TOKEN $now $CLAIM" >last; }
printf '%s\\n' "$TOKEN $now $running $CLAIM" >lock
printf 'state=held\\nclaim=%s\\n' "$claim"`;

const RELEASE = `${OPEN}
[ "$token" != "$TOKEN" ] || : >lock`;

export function hostPlace(shell: HostWriter): Place {
  // Any other name in `last` then came after ours. `runningFor` cannot tell: it goes stale while a host is reached.
  let wasLast = false;
  return {
    async claim({ claim, runningFor, dead = "" }, signal) {
      const env = { TOKEN: claim.token, CLAIM: JSON.stringify(claim), RUNNING_FOR: `${runningFor ?? ""}`, DEAD: dead };
      const result = await shell.exec({
        script: CLAIM,
        env: { ...env, WAS_LAST: wasLast ? "yes" : "" },
        bare: true,
        signal,
      });
      const said = parsePairs(succeeded(result, `take the lock on ${shell.host.name}`).stdout);
      const other = parseClaim(said.claim);
      wasLast ||= said.state === "held" && runningFor !== undefined;
      if (said.state === "held") return { state: "held", from: said.claim ? other : undefined };
      if (said.state === "overtaken") return { state: "overtaken", by: other };
      return { state: "taken", by: other, beat: said.beat ?? "", running: said.running === "yes" };
    },
    async release({ token }, signal) {
      await shell.exec({ script: RELEASE, env: { TOKEN: token }, bare: true, signal });
    },
  };
}
