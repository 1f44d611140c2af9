name: prove-network
description: Prove that a pod on each node reaches pods on other nodes, directly and through a Service
params:
  nodes: {type: list, description: The Nodes' names}
  utility_image: {type: string, default: "docker.io/library/busybox:1.37", description: A busybox}
  proof_timeout: {type: duration, default: 5m, description: How long the pods may take}
vars:
  # A name of its own, since that of the last run may still be terminating.
  namespace: keelhaul-proof-${{ sha256(run.id).substring(0, 6) }}
steps:
  - defer:
      name: Remove the proof's pods
      delete: {kind: Namespace, name: "${{ vars.namespace }}", wait: false}
  - id: service
    name: Make a Service for the proof
    apply: ../files/proof-service.yaml
  - name: Start a pod on every node
    apply: ../files/proof-pods.yaml
  - name: Wait until each pod has reached the Service and pods on other nodes
    wait: {kind: Pod, namespace: "${{ vars.namespace }}", selector: app=keelhaul-proof, on_nodes: "${{ params.nodes }}"}
    timeout: ${{ params.proof_timeout }}
  - name: Say that the network is proved
    note: The pod network is proved on ${{ size(params.nodes) }} of the cluster's nodes, from pod to pod and through a Service
