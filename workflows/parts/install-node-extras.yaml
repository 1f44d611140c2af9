name: install-node-extras
description: Give this host's Node the inventory's labels and taints, and a control plane the user's static pods
params:
  static_pods: {type: list, description: As for install}
vars:
  labels: ${{ host.vars.?node_labels.orValue({}) }}
  taints: ${{ steps.node.objects[0].spec.?taints.orValue([]) }}
  wanted: ${{ steps.own.outputs.taints }}
steps:
  - if: size(params.static_pods) > 0 && "control_plane" in host.groups
    name: Write the static pods
    uses: ./static-pods.yaml
  - if: size(vars.labels) > 0
    name: Label the node
    patch:
      kind: Node
      name: ${{ host.node }}
      merge:
        metadata:
          labels: ${{ toMap(vars.labels.keys().map(key, [key, string(vars.labels[key])])) }}
  - if: size(host.vars.?node_taints.orValue([])) > 0
    name: Taint the node
    # Taints are replaced as one list, so the patch names the version that it was made from.
    retries: 5
    steps:
      - id: own
        uses: ./node-taints.yaml
      - id: node
        name: Read the node's taints
        get: {kind: Node, name: "${{ host.node }}"}
      - if: >
          !vars.wanted.all(want, vars.taints.exists(have,
            have.key == want.key && have.effect == want.effect && have.?value.orValue("") == want.?value.orValue("")))
        name: Add the missing taints
        patch:
          kind: Node
          name: ${{ host.node }}
          merge:
            metadata: {resourceVersion: "${{ steps.node.objects[0].metadata.resourceVersion }}"}
            spec:
              taints: ${{ vars.taints.filter(have, !vars.wanted.exists(want, have.key == want.key && have.effect == want.effect)) + vars.wanted }}
