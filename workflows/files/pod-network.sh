#!/bin/sh
# Routes to the pods of other nodes, and NAT for pods' traffic that leaves the cluster.
# Usage: keelhaul-pod-network start|check|stop
set -e
table=/etc/keelhaul/pod-routes # The pods' subnet, then a line for each node: its range and its address.
protocol=107                   # Tells these routes from all others.

read -r subnet <$table
case $subnet in
  *:*) ip="ip -6" family=ip6 iptables=ip6tables ;;
  *) ip="ip -4" family=ip iptables=iptables ;;
esac

wanted() {
  $ip -o address show | awk 'FILENAME == "-" { sub("/.*", "", $4); own[$4]; next } NF == 2 && !($2 in own) { print $1, "via", $2 }' - $table | sort
}
present() { $ip route show proto $protocol | awk '{ print $1, $2, $3 }' | sort; }

if command -v nft >/dev/null; then
  has_nat() { nft list table $family keelhaul >/dev/null 2>&1; }
  remove_nat() { nft delete table $family keelhaul; }
  add_nat() {
    echo "table $family keelhaul { chain postrouting { type nat hook postrouting priority 100;
      $family saddr $subnet $family daddr != $subnet masquerade; }; }" | nft -f -
  }
else
  rule() { $iptables -w -t nat "$1" POSTROUTING -s "$subnet" ! -d "$subnet" -j MASQUERADE; }
  has_nat() { rule -C 2>/dev/null; }
  remove_nat() { rule -D; }
  add_nat() { rule -A; }
fi

case $1 in
  start)
    routes=$(wanted)
    present | grep -vxF "$routes" | sed 's/^/route delete /' | $ip -batch -
    echo "$routes" | sed -n "s/..*/route replace & proto $protocol/p" | $ip -batch -
    has_nat || add_nat
    ;;
  check)
    [ -e /etc/systemd/system/multi-user.target.wants/keelhaul-pod-network.service ] && [ "$(wanted)" = "$(present)" ] && has_nat
    ;;
  stop)
    $ip route flush proto $protocol
    ! has_nat || remove_nat
    ;;
  *) echo "Usage: $0 start|check|stop" >&2; exit 2 ;;
esac
