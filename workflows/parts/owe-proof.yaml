name: owe-proof
description: Have the next install prove the network, should this one stop before it has
steps:
  - name: Note that a proof of the network is owed
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: keelhaul-unproved, namespace: kube-system}
