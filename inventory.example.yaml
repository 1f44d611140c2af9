# Ansible's format. `keelhaul list install` shows every setting, and docs/runbooks/install.md explains them.
all:
  vars:
    ansible_user: admin
    kubernetes_version: 1.34.3
    # A load balancer, a virtual IP or a DNS name in front of the control planes.
    control_plane_endpoint: api.example.test:6443
    kubelet_config:
      maxPods: 200
    # node-sync puts this on every node.
    node_config:
      site: example

control_plane:
  hosts:
    cp-[1:3].example.test:

workers:
  hosts:
    w-1:
      ansible_host: 192.0.2.21
    w-2:
      ansible_host: 192.0.2.22
      node_labels: {example.test/disk: ssd}
