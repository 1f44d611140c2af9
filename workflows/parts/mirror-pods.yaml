name: mirror-pods
description: Wait until the API shows the control-plane pods that this host really runs, each Ready
params:
  node_timeout: {type: duration, default: 5m, description: How long they may take}

vars:
  pods: >-
    ${{ steps.layout.outputs.components.values().filter(c,
          c.runs_as == "pod" && c.name in ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"]) }}

steps:
  - name: Wait until its components are healthy
    components_ready: all
    timeout: ${{ params.node_timeout }}
  - id: layout
    name: Read which pods those are
    layout: {}
  # The mirror of a pod that was replaced stays Ready until the kubelet gets round to it.
  - name: Wait for the control plane's pods
    wait:
      kind: Pod
      namespace: kube-system
      names: ${{ vars.pods.map(c, c.pod + "-" + host.node) }}
      until: >-
        vars.pods.exists(c, c.?instance.orValue("").startsWith(object.metadata.annotations["kubernetes.io/config.hash"]))
        && object.status.conditions.exists(c, c.type == "Ready" && c.status == "True")
    timeout: ${{ params.node_timeout }}
