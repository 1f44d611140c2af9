name: control-plane-pods
description: Wait until the four control-plane pods are Ready on each of these nodes
params:
  nodes: {type: list, description: The control planes' Node names}
  components: {type: list, default: [etcd, kube-apiserver, kube-controller-manager, kube-scheduler], description: The pods' names before the node's}
  control_plane_timeout: {type: duration, default: 5m, description: How long they may take}
steps:
  - name: Wait for every control-plane pod on every control plane
    wait:
      kind: Pod
      namespace: kube-system
      names: ${{ params.nodes.map(node, params.components.map(component, component + "-" + node)).flatten() }}
    timeout: ${{ params.control_plane_timeout }}
