name: cure-discovery-deadlock
description: Free a controller manager that dies on aggregated APIs whose backends need it. It works with only a kubeconfig too.
params:
  start_timeout: {type: duration, default: 3m, description: How long a backend gets to come up}

vars:
  names: ${{ steps.removed.outputs.names.join(", ") }}

steps:
  - id: abandoned
    name: Put back what a dead run left suspended
    unsuspend: abandoned
  - if: steps.abandoned.changed
    note: {fixed: 'Put back what an earlier run had suspended: ${{ steps.abandoned.outputs.restored.join(", ") }}'}

  - id: apis
    name: Ask each aggregated API
    dead_apis: {}
  - if: steps.apis.outputs.blocking
    steps:
      - each: ${{ steps.apis.outputs.dead }}
        note: {found: "APIService ${{ item.name }} holds the controller manager down: ${{ item.reason }}"}
      - name: Start the controller manager without them
        steps:
          - id: removed
            name: Suspend the dead APIServices
            suspend: {kind: APIService, unavailable: true}
          # A new instance would otherwise sit out the whole term of the dead leader.
          - name: Free the dead leaders' leases
            each: [kube-controller-manager, kube-scheduler]
            release_lease: ${{ item }}
          - name: Restart the controller managers
            hosts: control_plane
            tolerate: 100%
            steps:
              - name: Restart the controller manager
                restart: kube-controller-manager
                timeout: ${{ params.start_timeout }}
              # The old one may have taken the lease just before its end.
              - name: Free the old one's lease
                release_lease: kube-controller-manager
                from_host: true
          - name: Prove that the controllers work
            uses: ./prove-controllers.yaml
            # With no hosts to restart it on, the kubelet's back-off of up to five minutes must run out.
            with: {start_timeout: "${{ size(groups.control_plane) > 0 ? params.start_timeout : '6m' }}"}
          - name: Wait for their backends
            backends_ready: ${{ steps.removed.objects }}
            timeout: ${{ params.start_timeout }}
      - name: Wait until they are Available
        apis_ready: ${{ steps.removed.outputs.names }}
        timeout: ${{ params.start_timeout }}
      - note: {fixed: "The controller manager runs again. Restored and Available: ${{ vars.names }}"}

outputs:
  harmless: "${{ steps.apis.outputs.blocking ? [] : steps.apis.outputs.dead }}"
  cured: "${{ steps.apis.outputs.blocking ? steps.removed.outputs.names : [] }}"
