name: remove-node
description: Take one worker or control plane out of the cluster for good, alive or dead, with its etcd member
params:
  node: {type: string, confirm: true, default: "", description: "The host's name in the inventory, or the Node's name"}
  confirm: {type: string, confirm: true, default: "", description: "The cluster's name, to agree to the loss"}
  cluster_name: {type: string, default: kubernetes, description: The cluster's name}
  drain: {type: bool, default: true, description: "Evict its pods first, if it is alive"}
  drain_timeout: {type: duration, default: 10m, description: How long the drain may take}
  drain_bare_pods: {type: bool, default: false, description: Evict pods that no controller will make again}
  drain_empty_dirs: {type: bool, default: false, description: Evict pods whose emptyDir data is then lost}

vars:
  it: ${{ tasks.check.steps.found.outputs }}

tasks:
  check:
    name: Checks
    steps:
      - name: Check that one node is named
        assert: params.node != "" && !run.limited
        refuse: true
        message: Name the node to remove with --set node=NAME, and give no --limit.
      - id: found
        name: Check that the cluster can do without it
        if: params.node != ""
        can_remove: ${{ params.node }}
      - if: params.node != ""
        uses: ./parts/confirm.yaml
        with:
          loss: >-
            This takes ${{ params.node }} out of ${{ params.cluster_name }} for good: its Node and its
            pods${{ steps.found.outputs.peer_url == "" ? "" : ", its etcd member" }}${{
            steps.found.outputs.answers ? ", and the cluster's keys, settings and data on the host" : "" }}.

  remove:
    name: Remove it
    needs: [check]
    if: params.node != ""
    steps:
      - name: Drain it
        if: params.drain && vars.it.answers && vars.it.node != ""
        drain:
          node: ${{ vars.it.node }}
          bare_pods: ${{ params.drain_bare_pods }}
          empty_dirs: ${{ params.drain_empty_dirs }}
          # The wipe ends whatever a kubelet that is down leaves running.
          skip_dead: true
        timeout: ${{ params.drain_timeout }}
      - if: vars.it.peer_url != ""
        exclusive: etcd
        steps:
          - name: Stop its API server, which is about to lose etcd
            if: vars.it.answers
            at: ${{ vars.it.host }}
            stop_control_plane: {start: failure, except: [etcd]}
          - name: Remove its etcd member
            etcd_remove: {peer_url: "${{ vars.it.peer_url }}"}
      - name: Wipe the host
        if: vars.it.answers
        at: ${{ vars.it.host }}
        wipe: {}
      - name: Delete the Node
        if: vars.it.node != ""
        delete: {kind: Node, name: "${{ vars.it.node }}"}
      - if: "!vars.it.answers"
        note: {left: "${{ params.node }} could not be wiped. Its disk holds the cluster's keys, and if it starts again its kubelet signs in again."}
      - if: vars.it.host != ""
        note: {left: "Take ${{ vars.it.host }} out of the inventory and any load balancer, or `install` will add it again."}
