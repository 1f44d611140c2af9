name: cure-webhook-deadlock
description: Name the fail-closed webhooks that keep their own backends from starting, and on request relax them for that long
params:
  relax_webhooks: {type: bool, default: false, description: Let them fail open until their backends serve}
  start_timeout: {type: duration, default: 3m, description: How long a backend gets to come up}

vars:
  deadlocked: ${{ steps.hooks.outputs.dead.filter(w, w.deadlocked) }}
  names: ${{ vars.deadlocked.map(w, w.name).join(", ") }}

steps:
  - id: hooks
    name: Look for webhooks without a backend
    dead_webhooks: {}
  - each: ${{ vars.deadlocked }}
    note: {found: "Webhook ${{ item.name }} of ${{ item.kind }} ${{ item.configuration }} refuses every new pod: ${{ item.reason }}"}
  - if: steps.hooks.outputs.blocking && params.relax_webhooks
    steps:
      - name: Let their backends start
        steps:
          - name: Relax the webhook
            each: ${{ vars.deadlocked }}
            patch:
              kind: ${{ item.kind }}
              name: ${{ item.configuration }}
              strategic: {webhooks: [{name: "${{ item.name }}", failurePolicy: Ignore}]}
              revert: always
          # Any change has its controller try again at once, instead of after a back-off of up to a quarter of an hour.
          - name: Wake the workloads that were refused
            each: ${{ steps.hooks.outputs.refused }}
            patch:
              kind: ${{ item.kind }}
              namespace: ${{ item.namespace }}
              name: ${{ item.name }}
              merge: {metadata: {annotations: {keelhaul.io/woken-by: "${{ run.id }}"}}}
              revert: always
          - name: Wait for the backend
            each: ${{ vars.deadlocked }}
            wait: {kind: Service, namespace: "${{ item.service.namespace }}", name: "${{ item.service.name }}"}
            timeout: ${{ params.start_timeout }}
      - note: {fixed: "Webhook ${{ vars.names }} has a backend again, and fails closed as before."}

outputs:
  unresolved: >-
    ${{ !steps.hooks.outputs.blocking || params.relax_webhooks ? "" :
        "Webhook " + vars.names + " fails closed and has no backend, so no pod can be made, its own included. "
        + "To let it fail open until its backend serves, run again with --set relax_webhooks=true." }}
