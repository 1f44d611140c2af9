name: upgrade-node
description: Bring a drained host's programs and kubelet to the target
params:
  settings: {type: map, description: "to, the target of the upgrade; quorum; and timeout"}
steps:
  - id: found
    name: Read the node again
    node_check: ${{ params.settings.to }}
  # A package may restart the kubelet by itself, and with it the static pods.
  - name: Check that etcd can spare this host
    if: '"control_plane" in host.groups && steps.found.outputs.packager != ""'
    etcd_can_stop: ${{ host.name }}
    quorum: ${{ params.settings.quorum }}
  - name: Replace the programs
    if: steps.found.outputs.outdated
    uses: ./replace-programs.yaml
    with: {kubernetes_version: "${{ params.settings.to.version }}", node: "${{ steps.found.outputs }}"}
  - name: Restart the kubelet
    swap_kubelet: ${{ params.settings.to }}
    was: ${{ steps.found.outputs.running }}
    quorum: ${{ params.settings.quorum }}
    timeout: ${{ params.settings.timeout }}
  - name: Check the control plane under it
    if: '"control_plane" in host.groups'
    components_ready: all
    timeout: ${{ params.settings.timeout }}
