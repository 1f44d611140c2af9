name: record-settings
description: Record in the cluster which of the user's settings it runs with, so that `install` notices a change
params:
  given: {type: map, description: The output `given` of kubeadm-settings.yaml}
steps:
  - name: Record the cluster's settings
    apply:
      force: true
      from:
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: keelhaul-settings, namespace: kube-system}
        data: ${{ toMap(params.given.keys().map(part, [part, toYaml(params.given[part])])) }}
