name: install-images
description: Pull this control plane's images
params:
  me: {type: map, description: What `preflight` found of this host}
steps:
  - if: params.me.role == "found"
    name: Run kubeadm's checks, and pull the control plane's images
    # Once it has started, its own ports and files would fail the checks.
    unless: '[ -e /etc/kubernetes/manifests/etcd.yaml ]'
    run: kubeadm init phase preflight --config /etc/kubernetes/kubeadm-init.yaml
    timeout: 30m
  - if: params.me.role == "join"
    name: Pull the control plane's images
    run: kubeadm config images pull --config /etc/kubernetes/kubeadm-init.yaml
    timeout: 30m
