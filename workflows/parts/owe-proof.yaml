name: owe-proof
description: Have the next install prove the network, should this one stop before it has
params:
  owed: {type: bool, default: true, description: false once it is proved}
steps:
  - name: 'Note that ${{ params.owed ? "a proof of the network is owed" : "the install has finished" }}'
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: keelhaul-install, namespace: kube-system}
      data: {proof: '${{ params.owed ? "owed" : "done" }}'}
