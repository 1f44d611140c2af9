name: reboot-node
description: Reboot this host, and wait for its components and for its Node to be Ready in the new boot
params:
  settings: {type: map, description: Holds reboot_timeout}
  node_timeout: {type: duration, default: 5m, description: How long the Node and the components get to be ready}

steps:
  - id: reboot
    name: Reboot ${{ host.name }}
    reboot: {}
    quorum: unless-single
    timeout: ${{ params.settings.reboot_timeout }}
  - name: Wait for its control plane
    if: '"control_plane" in host.groups'
    components_ready: all
    timeout: ${{ params.node_timeout }}
  - name: Wait for its Node to report the new boot
    wait: {kind: Node, name: "${{ host.node }}", boot_id_not: "${{ steps.reboot.outputs.old_boot_id }}"}
    timeout: ${{ params.node_timeout }}
