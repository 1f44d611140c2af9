name: openshift/ingress
description: Say whether the routers can be placed and reached, on request make room for them, and wait until they run
params:
  controller: {type: string, default: default, description: The IngressController}
  masters_schedulable: {type: bool, default: false, description: "Let masters take any workload, routers included"}
  routers_on_masters: {type: bool, default: false, description: Set a nodePlacement that puts only the routers on the masters}
  node_placement: {type: map, default: {}, description: "A nodePlacement of your own: nodeSelector.matchLabels and tolerations"}
  replicas: {type: int, default: 0, description: "How many routers; 0 leaves it as it is"}
  load_balancer_reaches_masters: {type: bool, default: false, description: The cloud load balancer is known to send traffic to masters}
  router_timeout: {type: duration, default: 15m, description: How long the routers may take}

vars:
  on_masters:
    nodeSelector: {matchLabels: {node-role.kubernetes.io/master: ""}}
    tolerations:
      - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
      - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  placement: "${{ params.routers_on_masters ? vars.on_masters : params.node_placement }}"
  wanted: ${{ tasks.placement.steps.room.outputs }}

x-controller: &controller
  kind: ingresscontrollers.operator.openshift.io
  namespace: openshift-ingress-operator
  name: ${{ params.controller }}

tasks:
  placement:
    name: Placement
    steps:
      - name: Check the parameters
        assert: "!params.routers_on_masters || size(params.node_placement) == 0"
        message: Give routers_on_masters or node_placement, and not both.
      - id: room
        name: Check that the routers can be placed and reached
        router_placement:
          controller: ${{ params.controller }}
          masters_schedulable: ${{ params.masters_schedulable }}
          node_placement: ${{ vars.placement }}
          replicas: ${{ params.replicas }}
          load_balancer_reaches_masters: ${{ params.load_balancer_reaches_masters }}

  changes:
    name: Make room
    needs: [placement]
    steps:
      - name: Make the masters schedulable
        if: params.masters_schedulable
        patch: {kind: schedulers.config.openshift.io, name: cluster, merge: {spec: {mastersSchedulable: true}}}
      # A merge would keep the labels of the old selector.
      - name: Set the routers' nodePlacement
        if: size(vars.placement) > 0
        patch:
          <<: *controller
          json: [{op: add, path: /spec/nodePlacement, value: "${{ vars.placement }}"}]
      - name: Set the number of routers
        if: params.replicas > 0
        patch:
          <<: *controller
          merge: {spec: {replicas: "${{ params.replicas }}"}}

  routers:
    name: Routers
    needs: [changes]
    timeout: ${{ params.router_timeout }}
    steps:
      # Until then the old routers, and the controller with them, still show as ready.
      - name: Wait until the operator has updated the routers' Deployment
        wait:
          kind: Deployment
          namespace: openshift-ingress
          name: router-${{ params.controller }}
          until: >-
            object.spec.replicas == vars.wanted.replicas
            && object.spec.template.spec.?nodeSelector.orValue({}) == vars.wanted.node_selector
            && vars.wanted.tolerations.all(t,
                 object.spec.template.spec.tolerations.exists(own, own.?key.orValue("") == t.?key.orValue("")))
      - name: Wait for the routers
        wait: *controller
      - id: running
        name: Check that traffic can reach them
        routers_reached:
          controller: ${{ params.controller }}
          load_balancer_reaches_masters: ${{ params.load_balancer_reaches_masters }}
      - name: Wait for the ingress operator
        if: params.controller == "default"
        wait: {kind: clusteroperators.config.openshift.io, name: ingress}

outputs:
  nodes: ${{ tasks.routers.steps.running.outputs.nodes.sort() }}
