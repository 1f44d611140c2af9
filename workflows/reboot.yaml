name: reboot
description: Drain and reboot the hosts in turn, control planes first, keeping etcd's quorum
params:
  only_if_required:
    type: bool
    default: false
    description: Only the hosts whose package manager asks for a reboot
  batch_size: {type: int, default: 0, description: "How many workers at once; 0 means one, or with batch_by a whole rack"}
  batch_by: {type: string, default: "", description: "A host variable, such as rack, that groups the workers"}
  approve_first: {type: bool, default: false, description: Wait for a person after the first host or batch}
  before_drain: {type: workflow, default: "", description: Runs for each host before its drain}
  before_uncordon: {type: workflow, default: "", description: "Runs for each host once it is Ready again, before its uncordon"}
  after_batch: {type: workflow, default: "", description: "Runs after each batch; its list parameter batch gets the hosts' names"}
  drain: {type: bool, default: true, description: Drain each node first}
  drain_timeout: {type: duration, default: 10m, description: How long one drain may take}
  drain_bare_pods: {type: bool, default: false, description: Evict pods that no controller will make again}
  drain_empty_dirs: {type: bool, default: false, description: Evict pods whose emptyDir data is then lost}
  strict_budgets: {type: bool, default: false, description: "Go on despite budgets that allow no eviction, for operators that move their pods on a cordon"}
  reboot_timeout: {type: duration, default: 20m, description: How long a host gets to come back}
  node_timeout: {type: duration, default: 5m, description: How long its Node and components then get to be ready}

vars:
  due: ${{ tasks.check.steps.due.outputs.names }}
  members: ${{ (groups.control_plane + groups.etcd).map(h, h.name) }}
  nodes: ${{ (groups.control_plane + groups.workers).filter(h, h.name in vars.due) }}

tasks:
  check:
    name: Checks
    steps:
      - name: Check that the control plane can spare each host
        hosts: control_plane:etcd
        uses: ./parts/spare-member.yaml
      - id: asked
        hosts: control_plane:etcd:workers
        keep_going: true
        steps:
          - name: Check that it is not this machine
            assert: host.vars.?ansible_connection.orValue("") != "local"
            refuse: true
            message: ${{ host.name }} is the machine that keelhaul runs on. Leave it out with --limit.
          - id: required
            name: Ask whether it needs a reboot
            probe: |
              [ -e /run/reboot-required ] || { command -v needs-restarting && ! needs-restarting -r; }
      - id: due
        name: List the hosts to reboot
        let:
          names: ${{ steps.asked.hosts.keys().filter(name, !params.only_if_required || steps.asked.hosts[name].steps.required.exit == 0) }}

  batches:
    name: Batches
    needs: [check]
    steps:
      - name: Check that the drains can finish
        if: params.drain && size(vars.nodes) > 0
        can_drain:
          nodes: ${{ vars.nodes.map(h, h.node) }}
          bare_pods: ${{ params.drain_bare_pods }}
          empty_dirs: ${{ params.drain_empty_dirs }}
          strict_budgets: ${{ params.strict_budgets }}
      - id: workers
        uses: ./parts/batches.yaml
        with: {names: "${{ vars.nodes.map(h, h.name).filter(name, !(name in vars.members)) }}"}

  nodes:
    name: Reboot the nodes
    needs: [batches]
    uses: ./parts/rollout.yaml
    with:
      batches: ${{ vars.nodes.filter(h, h.name in vars.members).map(h, [h.name]) + tasks.batches.steps.workers.outputs.batches }}
      guard: ./parts/spare-member.yaml
      work: ./parts/reboot-node.yaml
      settings: {reboot_timeout: "${{ params.reboot_timeout }}"}

  etcd:
    name: Reboot the hosts that only run etcd
    needs: [nodes]
    hosts: etcd:!control_plane:!workers
    parallel: 1
    if: host.name in vars.due
    reboot: {}
    quorum: unless-single
    timeout: ${{ params.reboot_timeout }}
