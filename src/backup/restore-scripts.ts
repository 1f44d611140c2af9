import { CONTAINERS } from "../control-plane/containers.ts";

/*
 * All happens inside etcd's data folder, which may be a disk of its own, so that each move is one rename.
 * $WORK/member is the restored data until the swap. $ASIDE exists from the swap on; it is empty if there was no data.
 */

export const PREPARE = `umask 077; mkdir -p "$DATA"; rm -rf "$WORK"; mkdir "$WORK"`;

// The tool must be the member's own version. The images of etcd 3.5 may have only etcdctl; 3.6 restores only by etcdutl.
export const BUILD = `${CONTAINERS}
restores() { "$1" snapshot restore --help 2>&1 | grep -q -- --bump-revision; }
tool=
look_in() {
  for name in etcdutl etcdctl; do
    [ -n "$tool" ] || ! restores "$1$name" || tool=$1$name
  done
}
if [ -n "$IMAGE" ]; then
  for pid in $(containers | sed -n 's/ etcd .*//p'); do look_in "/proc/$pid/root/usr/local/bin/"; done
  if [ -z "$tool" ] && command -v ctr >/dev/null; then
    image=$(mktemp -d)
    trap 'ctr -n k8s.io images unmount --rm "$image" >/dev/null 2>&1 || :; rmdir "$image"' EXIT
    ! ctr -n k8s.io images mount "$IMAGE" "$image" >/dev/null || look_in "$image/usr/local/bin/"
  fi
fi
look_in /usr/local/bin/; look_in ""
[ -n "$tool" ] || { echo "found no etcdutl that has --bump-revision: pull \${IMAGE:-etcd}, or put one in /usr/local/bin" >&2; exit 1; }
echo "$SHA256  $WORK/snapshot.db" | sha256sum -c --quiet >&2
"$tool" snapshot restore "$WORK/snapshot.db" --data-dir "$WORK/new" --name "$NAME" \\
  --initial-advertise-peer-urls "$PEER_URLS" --initial-cluster "$CLUSTER" --initial-cluster-token "$TOKEN" \\
  --bump-revision "$BUMP" --mark-compacted
owner=$DATA/member; [ -e "$owner" ] || owner=$DATA
chown -R --reference="$owner" "$WORK/new/member"
rm "$WORK/snapshot.db"
sync -f "$WORK"
mv -T "$WORK/new/member" "$WORK/member"`;

export const STATE = `[ ! -d "$WORK/member" ] || echo staged=yes; [ ! -d "$ASIDE" ] || echo aside=yes`;

// A host that rebooted between the two moves has let etcd start an empty member.
export const SWAP = `[ -d "$WORK/member" ] || { [ -d "$ASIDE" ] && exit 0; echo "nothing is staged in $WORK" >&2; exit 1; }
if [ -d "$ASIDE" ]; then [ ! -e "$DATA/member" ] || mv -T "$DATA/member" "$(mktemp -d "$DATA/member.stray-XXXXXX")"
elif [ -e "$DATA/member" ]; then mv -T "$DATA/member" "$ASIDE"
else mkdir "$ASIDE"; fi
mv -T "$WORK/member" "$DATA/member"
sync -f "$DATA"`;

export const REVERT = `[ -d "$ASIDE" ] || exit 0
[ ! -e "$DATA/member" ] || mv -T "$DATA/member" "$(mktemp -d "$DATA/member.undone-XXXXXX")"
rmdir "$ASIDE" 2>/dev/null || mv -T "$ASIDE" "$DATA/member"
sync -f "$DATA"`;
