name: node-taints
description: Read this host's node_taints as the API has them. Contacts nothing
vars:
  taints: ${{ host.vars.?node_taints.orValue([]) }}
steps:
  - if: size(vars.taints) > 0
    name: Check the taints
    assert: vars.taints.all(taint, type(taint) == string && taint.matches("^[^=:]+(=[^=:]*)?:(NoSchedule|PreferNoSchedule|NoExecute)$"))
    message: The node_taints of ${{ host.name }} must each read KEY=VALUE:EFFECT or KEY:EFFECT, such as dedicated=gpu:NoSchedule
outputs:
  taints: >
    ${{ vars.taints.map(taint, cel.bind(pair, taint.split(":")[0].split("="),
          merge({"key": pair[0], "effect": taint.split(":")[1]}, size(pair) > 1 && pair[1] != "" ? {"value": pair[1]} : {}))) }}
