name: install-images
description: Pull the images that this host will need, while there is nothing else to wait for
params:
  me: {type: map, description: What `preflight` found of this host}
  images: {type: map, description: The images by role}
steps:
  - if: '"control_plane" in host.groups && params.me.role == "found"'
    name: Run kubeadm's checks, and pull the control plane's images
    # Once it has started, its own ports and files would fail the checks.
    unless: '[ -e /etc/kubernetes/manifests/etcd.yaml ]'
    run: kubeadm init phase preflight --config /etc/kubernetes/kubeadm-init.yaml
    timeout: 30m
  - if: '"control_plane" in host.groups && params.me.role == "join"'
    name: Pull the control plane's images
    run: kubeadm config images pull --config /etc/kubernetes/kubeadm-init.yaml
    timeout: 30m
  - if: params.me.cri_socket.endsWith("containerd.sock")
    name: Start pulling the other images
    env:
      IMAGES: '${{ "control_plane" in host.groups ? "" : params.images.pause + " " + params.images.proxy }} ${{ params.images.utility }}'
    # Only a head start: ctr knows no credentials, and the kubelet pulls whatever is missing.
    run: |
      for image in $IMAGES; do
        timeout 120 ctr -n k8s.io images pull --hosts-dir /etc/containerd/certs.d "$image" >/dev/null 2>&1 </dev/null &
      done
