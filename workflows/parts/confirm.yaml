name: confirm
description: Refuse to destroy anything until the cluster's name has been typed
params:
  loss: {type: string, description: "What will go, in whole sentences"}
  confirm: {type: string, description: What the user typed}
  cluster_name: {type: string, description: What it must be}

steps:
  - name: Check that the cluster's name was typed
    assert: params.confirm != "" && params.confirm == params.cluster_name
    refuse: true
    message: >-
      ${{ params.loss.trim() }}
      ${{ params.confirm == "" ? "To go on," : toJson(params.confirm) + " is not this cluster's name. To go on," }}
      add --set confirm=${{ params.cluster_name.matches("^[\\w.@-]+$") ? params.cluster_name : toJson(params.cluster_name) }}
