name: recover
description: Bring a cluster back after a power cut, a shutdown or a deadlock, doing only what is needed
params:
  power_timeout:
    type: duration
    default: 10m
    description: How long to wait for most control-plane hosts to answer
  host_timeout:
    type: duration
    default: 1m
    description: How much longer any other host gets before the run goes on without it
  start_timeout:
    type: duration
    default: 3m
    description: How long a component, a node or a backend gets to come up
  workload_timeout:
    type: duration
    default: 5m
    description: How long the workloads get to come up
  workload_namespaces:
    type: list
    default: []
    description: Wait only for the workloads of these namespaces; all if empty
  relax_webhooks:
    type: bool
    default: false
    description: Let a webhook that keeps its own backend from starting fail open, until that backend serves

vars:
  has_hosts: ${{ size(groups.control_plane) > 0 }}
  found: ${{ tasks["control-planes"].hosts[host.name].outputs }}
  live_nodes: ${{ live.control_plane + live.workers }}
  known_nodes: ${{ vars.live_nodes.map(h, h.node) }}
  lost: ${{ (groups.control_plane + groups.workers).size() - size(vars.live_nodes) }}
  boots: >-
    ${{ toMap(live.control_plane.filter(h, h.name in tasks["control-planes"].hosts)
                .map(h, [h.node, tasks["control-planes"].hosts[h.name].outputs.boot])
              + live.workers.filter(h, h.name in tasks.workers.hosts)
                .map(h, [h.node, tasks.workers.hosts[h.name].outputs.boot])) }}

tasks:
  power:
    name: Wait for most control-plane hosts
    if: vars.has_hosts
    majority_up: control_plane
    timeout: ${{ params.power_timeout }}

  control-planes:
    name: Revive the control-plane hosts
    needs: [power]
    hosts: control_plane:etcd
    tolerate: 100%
    uses: ./parts/revive-host.yaml

  workers:
    name: Revive the workers
    needs: [power]
    hosts: workers:!etcd
    tolerate: 100%
    uses: ./parts/revive-host.yaml

  etcd:
    name: etcd
    needs: [control-planes]
    if: vars.has_hosts
    steps:
      - id: quorum
        name: Wait for a quorum
        etcd_ready: quorum
        alarms: ignore
        timeout: ${{ params.start_timeout }}
      - if: steps.quorum.outputs.alarms.exists(a, a.alarm == "NOSPACE")
        steps:
          - note: {found: etcd has run out of space and takes no writes}
          - name: Free space and lift the alarm
            etcd_repair: nospace
          - note: {fixed: "etcd is compacted and defragmented, and takes writes again"}
      - name: Check that no other alarm is raised
        assert: steps.quorum.outputs.alarms.all(a, a.alarm == "NOSPACE")
        message: etcd has found a member's data corrupt. Replace that member, or run `restore`.

  api:
    name: API servers
    needs: [etcd]
    steps:
      - hosts: control_plane
        tolerate: 100%
        uses: ./parts/revive-components.yaml
        with: {components: [kube-apiserver], found: "${{ vars.found }}"}
      - name: Wait for the API
        wait: {kind: Namespace, name: kube-system}
        timeout: ${{ params.start_timeout }}

  aggregated-apis:
    name: Aggregated APIs
    needs: [api]
    uses: ./parts/cure-discovery-deadlock.yaml

  webhooks:
    name: Webhooks
    needs: [api]
    uses: ./parts/cure-webhook-deadlock.yaml

  controllers:
    name: Controller managers and schedulers
    needs: [aggregated-apis]
    hosts: control_plane
    tolerate: 100%
    uses: ./parts/revive-components.yaml
    with: {components: [kube-controller-manager, kube-scheduler], found: "${{ vars.found }}"}

  kubelet-certificates:
    name: Workers' certificates
    needs: [control-planes, workers]
    hosts: workers:!etcd
    tolerate: 100%
    if: tasks.workers.hosts[host.name].outputs.kubelet_expired
    steps:
      - name: Check that a control-plane host can sign
        assert: size(live.control_plane) > 0
        message: No control-plane host is up to issue this kubelet's certificate.
      - uses: ./parts/reissue-kubelet-certificate.yaml
        with: {signer: "${{ live.control_plane[0].name }}"}

  nodes:
    name: Nodes
    needs: [api, kubelet-certificates]
    steps:
      - uses: ./parts/approve-node-requests.yaml
        with:
          nodes: ${{ vars.known_nodes }}
          patience: ${{ params.start_timeout }}
      - name: Wait for every node
        if: "!vars.has_hosts"
        wait: {kind: Node}
        timeout: ${{ params.start_timeout }}
      - name: Wait until each node is Ready in this boot
        hosts: control_plane:workers
        tolerate: 100%
        timeout: ${{ params.start_timeout }}
        steps:
          - id: boot
            name: Read the boot id
            probe: cat /proc/sys/kernel/random/boot_id
          - name: Wait for the Node
            wait:
              kind: Node
              name: ${{ host.node }}
              until: >-
                object.status.nodeInfo.bootID == steps.boot.stdout.trim()
                && object.status.conditions.exists(c, c.type == "Ready" && c.status == "True")

  cordons:
    name: What a shutdown left
    needs: [nodes]
    uses: ./parts/lift-own-cordons.yaml

  workloads:
    name: Workloads
    needs: [controllers, webhooks, cordons]
    steps:
      - name: Check that pods can be made
        assert: tasks.webhooks.outputs.unresolved == ""
        message: ${{ tasks.webhooks.outputs.unresolved }}
      - if: vars.lost > 0
        note: {left: "Workloads were not waited for, since not every host is back"}
      - name: Wait for the workloads
        if: vars.lost == 0
        workloads_ready:
          namespaces: ${{ params.workload_namespaces }}
          except_behind: ${{ tasks["aggregated-apis"].outputs.harmless.map(a, a.service) }}
          booted: ${{ vars.boots }}
        timeout: ${{ params.workload_timeout }}
      - name: Check that the restored APIs still answer
        if: size(tasks["aggregated-apis"].outputs.cured) > 0
        apis_ready: ${{ tasks["aggregated-apis"].outputs.cured }}
        timeout: ${{ params.start_timeout }}

  leftovers:
    name: What is left
    needs: [workloads]
    uses: ./parts/report-leftovers.yaml
    with: {nodes: "${{ vars.known_nodes }}"}
