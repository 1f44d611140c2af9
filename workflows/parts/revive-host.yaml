name: revive-host
description: Put right what a reboot can undo on one host, from swap to expired certificates, and start its etcd member
params:
  host_timeout: {type: duration, default: 1m, description: How long the host gets to answer}
  start_timeout: {type: duration, default: 3m, description: How long its etcd member gets to come up}

vars:
  layout: ${{ steps.layout.outputs }}
  expired: ${{ steps.certificates.outputs.expired }}
  kubeadm: ${{ vars.layout.kind != "openshift3" }}
  is_node: ${{ "control_plane" in host.groups || "workers" in host.groups }}
  kubelet_expired: ${{ vars.kubeadm && vars.expired.exists(c, c.role == "kubelet") }}
  is_control_plane: ${{ "control_plane" in host.groups }}

steps:
  - name: Wait until the host answers
    wait: {command: "true"}
    timeout: ${{ params.host_timeout }}
  - id: layout
    name: Read its layout
    layout: {}
  - id: certificates
    name: Read its certificates
    certificates: {}
  - name: Check that it can be revived
    assert:
      - that: vars.layout.kind != "none" || vars.layout.etcd.runs_as != "none"
        message: ${{ host.name }} has no Kubernetes on it. Run `install` to add it.
      - that: '!vars.expired.exists(c, c.role == "ca")'
        message: A certificate authority on ${{ host.name }} has expired, and no renewal can cure that.

  - id: look
    name: Look at swap, the kernel's settings and the services
    env:
      KUBELET: "${{ vars.is_node ? vars.layout.kubelet_unit : '' }}"
      ETCD: "${{ vars.layout.etcd.runs_as == 'systemd' ? 'etcd' : '' }}"
    check: true
    probe: |
      property() { systemctl show -p "$2" "$1" | cut -d= -f2-; }
      echo "boot $(date -d "$(TZ=UTC systemctl show -p UserspaceTimestamp | cut -d= -f2-)" +%s)"
      runtime=
      if [ -n "$KUBELET" ]; then
        settings=$(cat /var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env /etc/default/kubelet \
          /etc/sysconfig/kubelet /etc/kubernetes/kubelet.env /etc/kubernetes/kubelet-config.yaml \
          /etc/origin/node/node-config.yaml 2>/dev/null || true)
        case $settings in
          *crio.sock*) runtime=crio ;;
          *cri-dockerd.sock*) runtime="docker cri-docker" ;;
          *) if [ "$KUBELET" = kubelet ]; then runtime=containerd; else runtime=docker; fi ;;
        esac
        if [ "$KUBELET" = kubelet ] && [ "$(wc -l </proc/swaps)" -gt 1 ]; then
          printf %s "$settings" | grep -Eiq '^failSwapOn: *false|--fail-swap-on=false' || echo "swap on"
        fi
        # Forwarding is always needed, except on IPv6 alone; bridge filtering only where the host is set up for it.
        if [ "$(cat /proc/sys/net/ipv4/ip_forward)" != 1 ] && grep -q '^[^[:space:]]*[[:space:]]00000000' /proc/net/route; then
          echo "sysctl net.ipv4.ip_forward"
        fi
        for key in bridge-nf-call-iptables bridge-nf-call-ip6tables; do
          grep -Eqs "^ *-?net.bridge.$key *= *1" /etc/sysctl.conf /etc/sysctl.d/*.conf || continue
          [ -d /proc/sys/net/bridge ] || modprobe -qn br_netfilter 2>/dev/null || continue
          [ "$(cat /proc/sys/net/bridge/$key 2>/dev/null)" = 1 ] || echo "sysctl net.bridge.$key"
        done
      fi
      for unit in $runtime $ETCD $KUBELET; do
        [ "$(property "$unit" LoadState)" != not-found ] || continue
        case $(property "$unit" UnitFileState) in disabled | masked) echo "unit $unit"; continue ;; esac
        # One that has a job is being started by this boot.
        case $(property "$unit" SubState):$(property "$unit" Job) in running:* | start*:* | *:[1-9]*) ;; *) echo "unit $unit" ;; esac
      done
  - id: wrong
    name: Sort out what is wrong
    let:
      swap: ${{ "swap on" in steps.look.stdout.lines() }}
      sysctls: ${{ steps.look.stdout.lines().filter(l, l.startsWith("sysctl ")).map(l, l.split(" ")[1]) }}
      units: ${{ steps.look.stdout.lines().filter(l, l.startsWith("unit ")).map(l, l.split(" ")[1]) }}
      boot: ${{ int(steps.look.stdout.lines()[0].split(" ")[1]) }}

  - if: steps.wrong.outputs.swap
    steps:
      - uses: ./swap-off.yaml
      - note: {fixed: "Swap had come back on ${{ host.name }}, which stops its kubelet. It is off, also at boot."}

  - if: size(steps.wrong.outputs.sysctls) > 0
    steps:
      - name: Set the kernel's network settings, now and at boot
        env: {KEYS: '${{ steps.wrong.outputs.sysctls.join(" ") }}'}
        run: |
          file=/etc/sysctl.d/99-zz-keelhaul-recover.conf
          mkdir -p /etc/sysctl.d /etc/modules-load.d
          for key in $KEYS; do
            case $key in net.bridge.*)
              [ -d /proc/sys/net/bridge ] || modprobe br_netfilter
              echo br_netfilter >/etc/modules-load.d/keelhaul-recover.conf ;;
            esac
            grep -qsx "$key = 1" $file || echo "$key = 1" >>$file
            echo 1 >"/proc/sys/$(echo "$key" | tr . /)"
          done
      - note: {fixed: '${{ steps.wrong.outputs.sysctls.join(", ") }} on ${{ host.name }} is set again, also at boot.'}

  - id: renew
    if: vars.kubeadm && vars.expired.exists(c, c.role == "kubeadm")
    steps:
      - name: Renew the control plane's certificates
        env: {PKI: "${{ vars.layout.pki_dir }}"}
        # Without a configuration of its own, kubeadm first waits for the API.
        run: |
          kubeadm certs renew all --config /dev/stdin <<END
          $(kubeadm config print init-defaults | grep -m 1 ^apiVersion)
          kind: ClusterConfiguration
          kubernetesVersion: $(kubeadm version -o short)
          certificatesDir: $PKI
          END
      - id: renewed
        name: Read them again
        certificates: {}
      - name: Check that they are valid
        assert: '!steps.renewed.outputs.expired.exists(c, c.role == "kubeadm")'
        message: kubeadm did not renew every certificate on ${{ host.name }}. Is its CA's key kept elsewhere?
      - note: {fixed: "The control plane's certificates on ${{ host.name }} had expired. They are renewed; copy admin.conf again."}
  - each: ${{ vars.expired.filter(c, c.role == "other" || !vars.kubeadm) }}
    note: {left: "${{ item.path }} on ${{ host.name }} expired at ${{ item.not_after }}, and is not kubeadm's to renew."}
  - if: vars.kubelet_expired && vars.is_control_plane
    uses: ./reissue-kubelet-certificate.yaml
    with: {signer: "${{ host.name }}"}

  - if: size(steps.wrong.outputs.units) > 0
    steps:
      - name: Start the services, now and at boot
        env: {UNITS: '${{ steps.wrong.outputs.units.join(" ") }}'}
        run: |
          for unit in $UNITS; do
            systemctl enable -q "$unit"
            systemctl reset-failed "$unit" 2>/dev/null || true
            # etcd reports that it has started only once it has a quorum.
            case $unit:$(systemctl show -p SubState "$unit") in
              *=running) ;;
              etcd:*) systemctl restart --no-block etcd ;;
              *) systemctl restart "$unit" || { journalctl -q -o cat -n 10 -u "$unit" >&2; exit 1; } ;;
            esac
          done
      - note: {fixed: '${{ steps.wrong.outputs.units.join(", ") }} on ${{ host.name }} was stopped or disabled. It is started, also at boot.'}

  - if: vars.layout.etcd.runs_as != "none"
    uses: ./revive-components.yaml
    with: {components: [etcd], found: {layout: "${{ vars.layout }}", renewed: false}}

outputs:
  layout: ${{ vars.layout }}
  renewed: ${{ steps.renew.changed }}
  kubelet_expired: ${{ vars.kubelet_expired }}
  boot: ${{ steps.wrong.outputs.boot }}
