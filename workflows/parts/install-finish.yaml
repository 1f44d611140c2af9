name: install-finish
description: After a change, prove the pod network and save a kubeconfig
params:
  found: {type: map, description: The outputs of `preflight`}
  changed: {type: bool, description: This run changed something}
  prove: {type: bool, description: The cluster has a pod network}
  utility_image: {type: string, description: As for install}
steps:
  - id: owed
    name: See whether an earlier run ended without its proof
    get: {kind: ConfigMap, namespace: kube-system, name: keelhaul-install}
  - if: params.changed || steps.owed.objects.exists(map, map.data.proof == "owed")
    name: Prove the network and save a kubeconfig
    steps:
      - uses: ./owe-proof.yaml
      - name: Save a kubeconfig in the state folder
        at: ${{ params.found.source }}
        fetch: {path: /etc/kubernetes/admin.conf, to: "${{ run.state_dir }}/kubeconfig"}
      - if: params.prove
        name: Prove the network
        uses: ./prove-network.yaml
        with: {nodes: "${{ params.found.nodes }}"}
      - uses: ./owe-proof.yaml
        with: {owed: false}
      - name: Say how to use the cluster
        note: "To use the cluster: export KUBECONFIG=${{ run.state_dir }}/kubeconfig"
