name: install-certificates
description: Make the cluster's authorities once, and give every founding control plane its certificates
params:
  found: {type: map, description: The outputs of `preflight`}
vars:
  founds: ${{ params.found.hosts[host.name].role == "found" }}
steps:
  - hosts: control_plane
    if: vars.founds
    name: Note that the host founds the cluster, and with whom
    env: {MEMBERS: "${{ params.found.founding_with }}"}
    run: |
      mkdir -p /var/lib/kubelet
      echo "found $MEMBERS" >/var/lib/kubelet/keelhaul-unfinished
      sync /var/lib/kubelet/keelhaul-unfinished
      # The certificates of an earlier try may have other names in them. The authorities stay.
      cd /etc/kubernetes
      # A pod that started while its kubeconfig was missing would get an empty file or a folder in its place.
      [ ! -e manifests/etcd.yaml ] || systemctl stop kubelet
      rm -rf pki/apiserver* pki/front-proxy-client.* pki/etcd/server.* pki/etcd/peer.* pki/etcd/healthcheck-client.* \
        admin.conf super-admin.conf kubelet.conf controller-manager.conf scheduler.conf
  - hosts: control_plane
    if: host.name == params.found.source
    name: Make the certificate authorities
    unless: cd /etc/kubernetes/pki && ls ca.crt front-proxy-ca.crt etcd/ca.crt sa.pub
    run: |
      mkdir -p /etc/kubernetes/pki/etcd
      printf '%s\n' ca front-proxy-ca etcd-ca sa | xargs -P 4 -I NAME kubeadm init phase certs NAME --config /etc/kubernetes/kubeadm-init.yaml
  - id: authorities
    uses: ./read-authorities.yaml
    with: {source: "${{ params.found.source }}"}
  - hosts: control_plane
    if: vars.founds
    name: Make the control plane's certificates and kubeconfigs
    stdin: ${{ steps.authorities.outputs.archive }}
    run: |
      mkdir -p /etc/kubernetes/pki
      cd /etc/kubernetes
      base64 -d | tar -xz -C pki
      kubeadm init phase certs all --config kubeadm-init.yaml
      kubeadm init phase kubeconfig all --config kubeadm-init.yaml
