name: install-join-host
description: Join this host, after clearing away what an earlier join or an earlier life of it has left
params:
  found: {type: map, description: The outputs of `preflight`}
  etcd_dir: {type: string, description: etcd's data folder}
  cluster: {type: map, description: The API's `server` and `ca`}
  token: {type: string, secret: true, description: The bootstrap token}
  authorities: {type: string, secret: true, default: "", description: "For a control plane, from read-authorities.yaml"}
vars:
  me: ${{ params.found.hosts[host.name] }}
steps:
  - id: state
    name: See how far an earlier join got
    probe: |
      if [ -e /var/lib/kubelet/keelhaul-unfinished ]; then printf unfinished
      elif [ -e /etc/kubernetes/kubelet.conf ]; then printf member
      fi
  - if: steps.state.stdout != "member"
    name: Join
    steps:
      - id: old
        name: Look for a Node of this name
        get: {kind: Node, name: "${{ host.node }}"}
      - name: Check that no other machine has the name
        assert: >
          steps.old.objects.all(node, node.?status.?nodeInfo.?machineID.orValue("") in ["", host.facts.machine_id]
            || node.status.?addresses.orValue([]).exists(each, each.address == vars.me.address))
        message: The Node ${{ host.node }} is another machine than ${{ host.name }}. Remove that Node, or set node_name.
        refuse: true
      # This comes before any data goes, and refuses if the rest would have no quorum.
      - if: '"control_plane" in host.groups'
        name: Remove the host's old etcd member
        etcd_remove: {peer_url: "${{ vars.me.peer_url }}"}
      - if: steps.state.stdout == "unfinished"
        name: Clear away the unfinished join
        env: {ETCD_DIR: "${{ params.etcd_dir }}", SOCKET: "${{ vars.me.cri_socket }}"}
        unless: '[ ! -e /var/lib/kubelet/keelhaul-unfinished ]'
        run: |
          systemctl stop kubelet
          rm -rf /etc/kubernetes/*.conf /etc/kubernetes/manifests/*.yaml "$ETCD_DIR/member"
          kubeadm reset phase cleanup-node --cri-socket "$SOCKET"
          rm -rf "$ETCD_DIR/member" /var/lib/kubelet/keelhaul-unfinished
      - each: ${{ steps.old.objects.map(node, node.metadata.name) }}
        name: Delete the host's old Node
        delete: {kind: Node, name: "${{ item }}"}
      - name: Join the cluster
        env:
          SERVER: ${{ params.cluster.server }}
          CA: ${{ params.cluster.ca }}
          TOKEN: ${{ params.token }}
          AUTHORITIES: ${{ params.authorities }}
        unless: '[ -e /etc/kubernetes/kubelet.conf ] && [ ! -e /var/lib/kubelet/keelhaul-unfinished ]'
        timeout: 20m
        run: |
          mkdir -p /var/lib/kubelet /etc/kubernetes/pki
          echo join >/var/lib/kubelet/keelhaul-unfinished
          sync /var/lib/kubelet/keelhaul-unfinished
          [ -z "$AUTHORITIES" ] || printf %s "$AUTHORITIES" | base64 -d | tar -xzC /etc/kubernetes/pki
          trap 'rm -f /run/keelhaul-join.conf' EXIT
          (umask 077; cat >/run/keelhaul-join.conf) <<END
          apiVersion: v1
          kind: Config
          clusters: [{name: cluster, cluster: {server: "$SERVER", certificate-authority-data: "$CA"}}]
          users: [{name: joiner, user: {token: "$TOKEN"}}]
          contexts: [{name: join, context: {cluster: cluster, user: joiner}}]
          current-context: join
          END
          unset TOKEN AUTHORITIES
          kubeadm join --config /etc/kubernetes/kubeadm-join.yaml
          rm /var/lib/kubelet/keelhaul-unfinished
