name: rollout
description: Drain hosts batch by batch, do some work on each, and uncordon it. The first failure stops the rollout.
params:
  batches: {type: list, description: "Lists of host names, as batches.yaml gives them"}
  work: {type: workflow, description: "What to do on each drained host; it has a map parameter, settings"}
  settings: {type: map, default: {}, description: Passed to the work}
  done: {type: map, default: {}, description: "Has the names of hosts that need nothing, which are passed over"}
  guard: {type: workflow, default: "", description: "The caller's own check of each host, before any hook"}
  approve_first: {type: bool, default: false, description: Wait for a person after the first batch}
  before_drain: {type: workflow, default: "", description: Runs for each host before its drain}
  before_uncordon: {type: workflow, default: "", description: "Runs for each host once it is Ready again, before its uncordon"}
  after_batch: {type: workflow, default: "", description: "Runs after each batch; its list parameter batch gets the hosts' names"}
  drain: {type: bool, default: true, description: Drain each node first}
  drain_timeout: {type: duration, default: 10m, description: How long one drain may take}
  drain_bare_pods: {type: bool, default: false, description: Evict pods that no controller will make again}
  drain_empty_dirs: {type: bool, default: false, description: Evict pods whose emptyDir data is then lost}
  node_timeout: {type: duration, default: 5m, description: How long a node gets to be Ready again}

vars:
  is_second: >-
    ${{ size(params.batches) > 1 && batch == params.batches[1]
        && params.batches.flatten().exists(name, !(name in params.done) && !(name in params.batches[0])) }}
  rolled: ${{ batch.filter(name, !(name in params.done)) }}

steps:
  - each: ${{ params.batches }}
    as: batch
    steps:
      - name: Ask before the second batch
        if: params.approve_first && vars.is_second
        approve: ${{ params.batches[0].join(", ") }} went well. Go on with the rest?
      - name: Roll the host
        hosts: ${{ batch }}
        if: "!(host.name in params.done)"
        steps:
          - name: Check the host
            uses: ${{ params.guard }}
          - name: Before the drain
            uses: ${{ params.before_drain }}
          - name: Drain ${{ host.name }}
            if: params.drain
            drain:
              node: ${{ host.node }}
              bare_pods: ${{ params.drain_bare_pods }}
              empty_dirs: ${{ params.drain_empty_dirs }}
            timeout: ${{ params.drain_timeout }}
          - uses: ${{ params.work }}
            with: {settings: "${{ params.settings }}"}
          - name: Wait for the Node
            wait: {kind: Node, name: "${{ host.node }}"}
            timeout: ${{ params.node_timeout }}
          - name: Before the uncordon
            uses: ${{ params.before_uncordon }}
      - name: After the batch
        if: params.after_batch != "" && size(vars.rolled) > 0
        uses: ./after-batch.yaml
        with: {batch: "${{ vars.rolled }}"}
