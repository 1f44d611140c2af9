name: install-init
description: Start all founding control planes together, as one etcd cluster. Safe to repeat, and it never removes data
params:
  found: {type: map, description: The outputs of `preflight`}
  given: {type: map, description: The output `given` of kubeadm-settings.yaml}
  static_pods: {type: list, description: As for install}
  control_plane_timeout: {type: duration, description: As for install}
vars:
  founds: ${{ params.found.hosts[host.name].role == "found" }}
  local_api: https://${{ hostPort(params.found.hosts[host.name].address, 6443) }}
steps:
  - hosts: control_plane
    if: vars.founds
    name: Start the control plane
    steps:
      - uses: ./static-pods.yaml
      - name: Start etcd, the API server and the controller manager
        env: {MEMBERS: "${{ params.found.founding_with }}"}
        run: |
          cd /etc/kubernetes
          systemctl stop kubelet
          kubeadm init phase etcd local --config kubeadm-init.yaml
          sed -i "s|- --initial-cluster=.*|- --initial-cluster=$MEMBERS|" manifests/etcd.yaml
          kubeadm init phase control-plane apiserver --config kubeadm-init.yaml
          kubeadm init phase control-plane controller-manager --config kubeadm-init.yaml
          kubeadm init phase kubelet-start --config kubeadm-init.yaml
      - name: Wait for etcd and the API server
        components_ready: [etcd, kube-apiserver]
        timeout: ${{ params.control_plane_timeout }}
      # Started earlier, the scheduler and the kubelet would by now be pausing for many seconds between their tries.
      - name: Start the scheduler, and restart the kubelet with its rotating certificate
        run: |
          cd /etc/kubernetes
          kubeadm init phase control-plane scheduler --config kubeadm-init.yaml
          kubeadm init phase kubelet-finalize all --config kubeadm-init.yaml
  - hosts: control_plane
    if: host.name == params.found.source
    name: Give admin.conf its rights
    # Through the host's own API server, since kube-vip needs those rights to bring the endpoint up.
    env: {API: "${{ vars.local_api }}"}
    run: |
      admin() { kubectl --kubeconfig /etc/kubernetes/super-admin.conf --server "$API" --cache-dir /run/keelhaul-kubectl "$@"; }
      admin get clusterrolebinding kubeadm:cluster-admins 2>/dev/null ||
        admin create clusterrolebinding kubeadm:cluster-admins --clusterrole cluster-admin --group kubeadm:cluster-admins
      rm -rf /run/keelhaul-kubectl
  - hosts: control_plane
    if: vars.founds
    name: Wait until the endpoint leads to the cluster
    wait:
      command: kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 3s get --raw /readyz
    timeout: ${{ params.control_plane_timeout }}
  # Before kube-proxy and CoreDNS: a pod keeps the selector that it was made with.
  - name: Keep a default node selector off the system's pods
    apply:
      apiVersion: v1
      kind: Namespace
      metadata:
        name: kube-system
        annotations: {scheduler.alpha.kubernetes.io/node-selector: ""}
  - hosts: control_plane
    if: vars.founds
    name: Register the control plane
    steps:
      - if: host.name == params.found.source
        name: Store the configuration, and add kube-proxy and CoreDNS
        run: >
          kubeadm init --config /etc/kubernetes/kubeadm-init.yaml --skip-token-print --skip-phases
          preflight,certs,kubeconfig,etcd,control-plane,kubelet-start,wait-control-plane,kubelet-finalize,show-join-command
      - if: host.name != params.found.source
        name: Mark the node as a control plane
        run: |
          kubeadm init phase upload-config kubelet --config /etc/kubernetes/kubeadm-init.yaml
          kubeadm init phase mark-control-plane --config /etc/kubernetes/kubeadm-init.yaml
  - uses: ./record-settings.yaml
  - uses: ./owe-proof.yaml
  - hosts: control_plane
    if: vars.founds
    name: Note that the host is a member
    env: {KEEPS_SUPER_ADMIN: "${{ host.name == params.found.source }}"}
    unless: '[ ! -e /var/lib/kubelet/keelhaul-unfinished ]'
    run: |
      $KEEPS_SUPER_ADMIN || rm -f /etc/kubernetes/super-admin.conf
      rm /var/lib/kubelet/keelhaul-unfinished
