import { WORK_DIR } from "../../upgrade/target.ts";

// What a broken-off upgrade set aside holds a key, and would be rolled back onto the host's next cluster.
const SHARED = `KUBELET_DATA=/var/lib/kubelet
# Each of these is emptied, not removed, since it may be a disk of its own.
folders() { printf '%s\\n' /etc/kubernetes "$KUBELET_DATA" /var/lib/cni /var/log/pods /var/log/containers; }
doomed() {
  folders | while IFS= read -r folder; do
    [ ! -d "$folder" ] || find "$(readlink -f "$folder")" -mindepth 1 -maxdepth 1 ! -name lost+found
  done
  for path in \${ETCD_DATA:+"$ETCD_DATA"/member "$ETCD_DATA"/member.* "$ETCD_DATA"/keelhaul-restore-*} \\
    /etc/cni/net.d/* /etc/keelhaul/pod-routes /etc/keelhaul/node ${WORK_DIR} \\
    \${ETCD_UNIT:+/etc/etcd.env /etc/ssl/etcd}; do
    case $path in *podman* | *nerdctl*) continue ;; esac
    [ ! -e "$path" ] || echo "$(readlink -f "\${path%/*}")/\${path##*/}"
  done
}
pod_processes() {
  # On a host that is itself in a pod, every process would match.
  ! grep -q kubepods /proc/self/cgroup || return 0
  for cgroup in $(grep -sl kubepods /proc/[0-9]*/cgroup); do process=\${cgroup%/cgroup}; echo "\${process#/proc/}"; done
}`;

/** Prints what there is to wipe. */
export const SURVEY = `${SHARED}
doomed
[ -z "$(pod_processes)" ] || echo "running pods"
for unit in kubelet $ETCD_UNIT; do ! systemctl is-enabled -q "$unit" 2>/dev/null || echo "$unit.service"; done`;

// A bind mount from the same disk looks like any folder to rm, even with --one-file-system. Only the mount table tells.
export const WIPE = `${SHARED}
mounts() {
  DOOMED=$(doomed) awk 'BEGIN { count = split(ENVIRON["DOOMED"], paths, "\\n") }
    { point = $5; gsub(/\\\\040/, " ", point); gsub(/\\\\011/, "\\t", point)
      for (i = 1; i <= count; i++) if (index(point "/", paths[i] "/") == 1) { print $5; break } }' /proc/self/mountinfo
}
each_mount() {
  mounts | sort -r | sed 's/\\\\/\\\\0/g' | while IFS= read -r escaped; do "$@" "$(printf %b "$escaped")" 2>/dev/null || :; done
}
unmount_all() {
  # Private first, or what is mounted inside a volume would be unmounted at its source too.
  each_mount mount -c --make-rprivate
  each_mount umount -c
  each_mount umount -c -l
  left=$(mounts)
  [ -z "$left" ] || { echo "nothing more is deleted, since a volume is still mounted at $(echo $left)" >&2; exit 1; }
}

for unit in kubelet keelhaul-pod-network $ETCD_UNIT; do
  [ "$(systemctl show -p LoadState "$unit")" = LoadState=not-found ] || systemctl disable -q --now "$unit"
done
unmount_all
[ ! -x /usr/local/sbin/keelhaul-pod-network ] || /usr/local/sbin/keelhaul-pod-network stop || :
socket=$(grep -hos 'unix://[^" ]*' "$KUBELET_DATA"/kubeadm-flags.env "$KUBELET_DATA"/*config.yaml /etc/kubernetes/kubelet.env | head -n 1)
! cmp -s /etc/kubernetes/admin.conf /root/.kube/config || rm /root/.kube/config
# kubeadm is the one client of the container runtime that every node has. With admin.conf it would first ask the API.
rm -f /etc/kubernetes/admin.conf
if command -v kubeadm >/dev/null; then
  timeout 240 kubeadm reset phase cleanup-node \${socket:+--cri-socket "$socket"} >&2 || :
fi
tries=50
while pids=$(pod_processes); [ -n "$pids" ]; do
  [ $((tries -= 1)) -ge 0 ] || { echo "the pods' processes do not end: $(echo $pids)" >&2; exit 1; }
  kill -s KILL $pids 2>/dev/null || :
  sleep 0.1
done
unmount_all
doomed | while IFS= read -r path; do rm -rf --one-file-system -- "$path"; done

for link in cni0 flannel.1 kube-ipvs0; do ip link delete "$link" 2>/dev/null || :; done
for family in ip ip6; do
  nft delete table $family kube-proxy 2>/dev/null || :
  rules=$(\${family}tables-save 2>/dev/null) || continue
  case $rules in *KUBE-*) printf '%s\\n' "$rules" | grep -Ev 'KUBE-' | \${family}tables-restore ;; esac
done`;
