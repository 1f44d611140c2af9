name: os-patch
description: Patch the workers' operating system rack by rack, with a pause after the first
params:
  alertmanager_url: {type: string, description: Where Alertmanager's API is}
  balancer_url: {type: string, description: Where the load balancer's API is}
  balancer_token: {type: string, secret: true, description: A token for the load balancer}
  patch_command:
    type: string
    description: What patches a host
    default: |
      export DEBIAN_FRONTEND=noninteractive
      apt-get update
      apt-get -y -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold upgrade

vars:
  racks: ${{ tasks.racks.outputs.names }}
  backend: ${{ params.balancer_url }}/backends/${{ host.name }}
  authorized: {authorization: "Bearer ${{ params.balancer_token }}"}

tasks:
  check:
    name: Check that every worker has a rack
    hosts: workers
    keep_going: true
    assert: '"rack" in host.vars'
    message: ${{ host.name }} has no variable rack

  racks:
    name: List the racks
    needs: [check]
    let:
      names: ${{ groups.workers.filter(h, h.name in tasks.check.hosts).map(h, h.vars.rack).distinct() }}

  patch:
    needs: [racks]
    each: ${{ vars.racks }}
    as: rack
    steps:
      - if: size(vars.racks) > 1 && rack == vars.racks[1]
        approve: Rack ${{ vars.racks[0] }} is patched. Go on with the rest?

      - hosts: ${{ groups.workers.filter(h, has(h.vars.rack) && h.vars.rack == rack) }}
        steps:
          - id: clock
            name: Work out when the silence runs out
            probe: |
              echo "now=$(date -u +%FT%TZ)"
              echo "end=$(date -u -d '2 hours' +%FT%TZ)"
            parse: pairs
          - id: silence
            name: Silence its alerts
            http:
              method: POST
              url: ${{ params.alertmanager_url }}/api/v2/silences
              idempotent: true
              body:
                matchers: [{name: node, value: "${{ host.node }}", isRegex: false}]
                startsAt: ${{ steps.clock.outputs.now }}
                endsAt: ${{ steps.clock.outputs.end }}
                createdBy: keelhaul
                comment: OS patch, run ${{ run.id }}
          # Always: a host whose patch failed should page someone.
          - defer:
              name: End the silence
              http:
                method: DELETE
                url: ${{ params.alertmanager_url }}/api/v2/silence/${{ steps.silence.outputs.json.silenceID }}

          # Only on success: such a host should get no traffic.
          - defer:
              name: Put it back in the load balancer
              http: {method: PUT, url: "${{ vars.backend }}", headers: "${{ vars.authorized }}", body: {state: ready}}
            when: success
          - name: Take it out of the load balancer
            http: {method: PUT, url: "${{ vars.backend }}", headers: "${{ vars.authorized }}", body: {state: drain}}

          - drain: ${{ host.node }}
          - name: Patch it
            run: sh -ec "$PATCH"
            env: {PATCH: "${{ params.patch_command }}"}
            timeout: 30m
          - id: required
            name: Ask whether it needs a reboot
            probe: test -e /run/reboot-required
          - if: steps.required.exit == 0
            steps:
              - id: reboot
                reboot: {}
              - name: Wait for the Node to report the new boot
                wait: {kind: Node, name: "${{ host.node }}", boot_id_not: "${{ steps.reboot.outputs.old_boot_id }}"}
          - name: Wait for the Node
            wait: {kind: Node, name: "${{ host.node }}"}
