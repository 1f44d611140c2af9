name: upgrade-node
description: Bring a drained host's programs and kubelet to the target
params:
  settings: {type: map, description: "to, the target of the upgrade; and timeout"}
steps:
  - id: found
    name: Read the node again
    node_check: ${{ params.settings.to }}
  - if: steps.found.outputs.outdated
    uses: ./replace-programs.yaml
    with: {kubernetes_version: "${{ params.settings.to.version }}", node: "${{ steps.found.outputs }}"}
  - name: Restart the kubelet
    swap_kubelet: ${{ params.settings.to }}
    timeout: ${{ params.settings.timeout }}
  - name: Check the control plane under it
    if: '"control_plane" in host.groups'
    components_ready: all
    timeout: ${{ params.settings.timeout }}
