name: batches
description: Split hosts into the batches of a rollout. It changes nothing, so call it before the first change.
params:
  names:
    type: list
    description: The hosts' names, in order. Those that --limit leaves out are dropped.
  batch_size:
    type: int
    default: 0
    description: How many hosts at once; 0 means one, or with batch_by a whole rack
  batch_by:
    type: string
    default: ""
    description: A host variable, such as rack. Hosts with different values are never in one batch.

vars:
  rack_of: ${{ steps.racks.hosts }}

steps:
  - name: Check the batch size
    assert: params.batch_size >= 0
    message: batch_size cannot be negative
  - id: racks
    if: size(params.names) > 0
    hosts: ${{ params.names }}
    keep_going: true
    steps:
      - if: params.batch_by != ""
        name: Check that the host has a rack
        assert: params.batch_by in host.vars
        message: ${{ host.name }} has no variable ${{ params.batch_by }}, which batch_by names
        refuse: true
      - id: rack
        name: Find the host's batch
        let: {name: '${{ params.batch_by == "" ? "" : toJson(host.vars[params.batch_by]).replace("\"", "") }}'}
  - id: split
    name: Make the batches
    let:
      batches: >-
        ${{ cel.bind(members, params.names.filter(n, n in vars.rack_of).map(n, [n, vars.rack_of[n].steps.rack.outputs.name]),
              members.map(m, m[1]).distinct()
                .map(rack, members.filter(m, m[1] == rack).map(m, m[0]))
                .map(rack, rack.chunks(params.batch_size > 0 ? params.batch_size : params.batch_by == "" ? 1 : size(rack)))
                .flatten()) }}

outputs:
  batches: ${{ steps.split.outputs.batches }}
