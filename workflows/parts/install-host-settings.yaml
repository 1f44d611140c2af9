name: install-host-settings
description: Give this host the modules, sysctls and swap state that Kubernetes needs, now and at every boot
params:
  keep_swap: {type: bool, default: false, description: The kubelet is set up to run with swap}
  ipv6: {type: bool, default: false, description: Pods have IPv6 addresses}
steps:
  - name: Load kernel modules at boot
    file: {path: /etc/modules-load.d/keelhaul.conf, content: "overlay\nbr_netfilter\n"}
  - name: Load kernel modules now
    unless: grep -qw overlay /proc/filesystems && { [ -d /proc/sys/net/bridge ] || ! modprobe -qn br_netfilter; }
    run: |
      grep -qw overlay /proc/filesystems || modprobe overlay
      [ -d /proc/sys/net/bridge ] || ! modprobe -qn br_netfilter || modprobe br_netfilter
  - name: Set sysctls at boot
    file:
      path: /etc/sysctl.d/90-keelhaul.conf
      content: |
        net.ipv4.ip_forward = 1
        -net.bridge.bridge-nf-call-iptables = 1
        -net.bridge.bridge-nf-call-ip6tables = 1
        ${{ params.ipv6 ? "net.ipv6.conf.all.forwarding = 1" : "" }}
  - name: Set sysctls now
    env:
      KEYS: 'ipv4/ip_forward bridge/bridge-nf-call-iptables bridge/bridge-nf-call-ip6tables ${{ params.ipv6 ? "ipv6/conf/all/forwarding" : "" }}'
    unless: cd /proc/sys/net; for key in $KEYS; do [ ! -e $key ] || grep -qx 1 $key; done
    run: cd /proc/sys/net; for key in $KEYS; do [ ! -e $key ] || grep -qx 1 $key || echo 1 >$key; done
  - if: '!params.keep_swap'
    name: Turn swap off, now and at boot
    uses: ./swap-off.yaml
