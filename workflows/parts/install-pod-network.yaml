name: install-pod-network
description: Give each node its own range with the reference CNI plugins, and a route to every other node's
params:
  found: {type: map, description: The outputs of `preflight`}
  subnet: {type: string, description: The addresses of all pods}
vars:
  nodes: ${{ steps.nodes.objects.filter(node, has(node.spec.podCIDR) && has(node.status.addresses)) }}
  everywhere: '${{ params.subnet.contains(":") ? "::/0" : "0.0.0.0/0" }}'
  ready_nodes: ${{ vars.nodes.filter(node, node.status.conditions.exists(c, c.type == "Ready" && c.status == "True")) }}
steps:
  - name: Wait until every node has a range for its pods
    wait:
      kind: Node
      names: ${{ params.found.nodes }}
      until: has(object.spec.podCIDR) && object.status.addresses.exists(each, each.type == "InternalIP")
  - id: nodes
    name: Read the nodes' ranges
    get: {kind: Node}
  - id: table
    name: Work out the routes
    let:
      ranges: ${{ toMap(vars.nodes.map(node, [node.metadata.name, node.spec.podCIDR])) }}
      routes: >
        ${{ vars.nodes.map(node, node.status.addresses.filter(each, each.type == "InternalIP").slice(0, 1)
              .map(each, node.spec.podCIDR + " " + each.address)).flatten().sort().join("\n") }}
      ready_addresses: ${{ vars.ready_nodes.map(node, node.status.addresses.map(each, each.address) + [node.metadata.name]).flatten() }}
  - id: chosen
    hosts: control_plane:workers
    name: Connect the node's pods
    steps:
      - name: Write the script that sets the routes
        file: {path: /usr/local/sbin/keelhaul-pod-network, source: ../files/pod-network.sh, mode: "0755"}
      - name: Set the routes at boot
        file: {path: /etc/systemd/system/keelhaul-pod-network.service, template: ../files/pod-network.service}
      - uses: ./pod-routes.yaml
        with: {routes: "${{ steps.table.outputs.routes }}"}
      - name: Write the CNI configuration
        file:
          path: /etc/cni/net.d/10-keelhaul.conflist
          content: |
            {
              "cniVersion": "1.0.0",
              "name": "keelhaul",
              "plugins": [
                {
                  "type": "ptp",
                  "mtu": ${{ params.found.hosts[host.name].mtu }},
                  "ipam": {
                    "type": "host-local",
                    "dataDir": "/run/cni-ipam",
                    "ranges": [[{"subnet": "${{ steps.table.outputs.ranges[host.node] }}"}]],
                    "routes": [{"dst": "${{ vars.everywhere }}"}]
                  }
                },
                {"type": "portmap", "capabilities": {"portMappings": true}}
              ]
            }
  # The one thing that --limit does not narrow: a node that the others have no route to would take pods and cut them off.
  - if: run.limited && size(params.found.joiners) > 0
    name: Give the nodes outside the limit a route to the new ones
    each: >
      ${{ (groups.control_plane + groups.workers).filter(other, !(other.name in steps.chosen.hosts)
            && (other.address in steps.table.outputs.ready_addresses || other.name in steps.table.outputs.ready_addresses)) }}
    at: ${{ item }}
    uses: ./pod-routes.yaml
    with: {routes: "${{ steps.table.outputs.routes }}"}
