name: prove-controllers
description: Wait until the controller manager acts on a new object
params:
  start_timeout: {type: duration, default: 3m, description: How long it gets}

vars:
  canary: keelhaul-canary-${{ sha256(run.id).substring(0, 10) }}

steps:
  - defer:
      delete: {kind: ReplicaSet, namespace: kube-system, name: "${{ vars.canary }}"}
  - name: Make an empty ReplicaSet
    apply:
      apiVersion: apps/v1
      kind: ReplicaSet
      metadata: {name: "${{ vars.canary }}", namespace: kube-system}
      spec:
        replicas: 0
        selector: {matchLabels: {app: "${{ vars.canary }}"}}
        template:
          metadata: {labels: {app: "${{ vars.canary }}"}}
          spec: {containers: [{name: none, image: none}]}
  - name: Wait until a controller has seen it
    wait: {kind: ReplicaSet, namespace: kube-system, name: "${{ vars.canary }}"}
    timeout: ${{ params.start_timeout }}
