name: openshift/recover
description: Bring an OpenShift cluster back after a shutdown or a power cut, doing only what is needed
params:
  power_timeout: {type: duration, default: 20m, description: "How long to wait for the masters, and for the API"}
  node_patience: {type: duration, default: 2m, description: How long the cordons stay while a node is not back}
  start_timeout: {type: duration, default: 15m, description: How long the nodes or a backend get to come up}
  operator_timeout: {type: duration, default: 45m, description: How long the operators get to settle}
  stable_for: {type: duration, default: 30s, description: "How long they must stay ready, and how long no new certificate request must come"}
  relax_webhooks:
    type: bool
    default: false
    description: Let a webhook that keeps its own backend from starting fail open, until that backend serves

vars:
  nodes: ${{ steps.nodes.objects.map(n, n.metadata.name) }}

tasks:
  power:
    name: Wait for most masters
    if: size(groups.control_plane) > 0
    majority_up: control_plane
    timeout: ${{ params.power_timeout }}

  services:
    name: Start the runtime and the kubelet
    needs: [power]
    hosts: control_plane:workers
    tolerate: 100%
    steps:
      - name: Wait for the host to boot
        wait: {command: 'case $(systemctl is-system-running) in initializing | starting) exit 1 ;; esac'}
        timeout: ${{ params.start_timeout }}
      # The kubelet's unit requires the runtime's.
      - id: kubelet
        name: Start the kubelet
        run: systemctl start kubelet
        unless: systemctl is-active --quiet kubelet
      - if: steps.kubelet.changed
        note: {fixed: "The kubelet of ${{ host.name }} was not running, and is started."}

  api:
    name: Wait for the API
    needs: [power]
    wait: {kind: Namespace, name: kube-system}
    timeout: ${{ params.power_timeout }}

  # These run beside the two cures below: each may be what another is waiting for.
  nodes:
    name: Certificate requests and cordons
    needs: [api]
    steps:
      - id: nodes
        name: Read the nodes
        get: {kind: Node}
      # Uncordoned any sooner, the first node to come back would be given the pods of all the others.
      - uses: ../parts/approve-node-requests.yaml
        timeout: 12h
        with: {nodes: "${{ vars.nodes }}", patience: "${{ params.node_patience }}", quiet: "${{ params.stable_for }}"}
      - uses: ../parts/lift-own-cordons.yaml
      - name: Go on for the nodes that are late
        uses: ../parts/approve-node-requests.yaml
        timeout: 12h
        with: {nodes: "${{ vars.nodes }}", patience: "${{ params.start_timeout }}", quiet: "${{ params.stable_for }}"}

  aggregated-apis:
    name: Aggregated APIs
    needs: [api]
    uses: ../parts/cure-discovery-deadlock.yaml

  webhooks:
    name: Webhooks
    needs: [api]
    uses: ../parts/cure-webhook-deadlock.yaml

  operators:
    name: Nodes and operators
    needs: [services, nodes, aggregated-apis, webhooks]
    steps:
      - name: Check that pods can be made
        assert: tasks.webhooks.outputs.unresolved == ""
        message: ${{ tasks.webhooks.outputs.unresolved }}
      - name: Wait for every node
        wait: {kind: Node}
        timeout: ${{ params.start_timeout }}
      # Not for the pools: one node that an admin has cordoned keeps its pool from ever being Updated.
      - name: Wait for every operator
        wait: {kind: clusteroperators.config.openshift.io, stable_for: "${{ params.stable_for }}"}
        timeout: ${{ params.operator_timeout }}

  leftovers:
    name: What is left
    needs: [operators]
    uses: ../parts/report-leftovers.yaml
