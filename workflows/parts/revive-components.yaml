name: revive-components
description: Wait for some of a host's control-plane components, and restart those that are backing off or hold expired certificates
params:
  components: {type: list, description: Their names; those that the host does not have are passed over}
  found: {type: map, description: The outputs of revive-host}
  start_timeout: {type: duration, default: 3m, description: How long they get to come up}

vars:
  present: ${{ params.components.filter(name, name in params.found.layout.components) }}
  outdated: ${{ vars.present.filter(name, params.found.renewed && params.found.layout.components[name].running) }}

steps:
  - name: Restart those that hold the expired certificates
    if: size(vars.outdated) > 0
    restart: ${{ vars.outdated }}
    timeout: ${{ params.start_timeout }}
  - id: woken
    name: End their back-off
    if: size(vars.present) > 0
    restart: ${{ vars.present }}
    only_stopped: 10s
    timeout: ${{ params.start_timeout }}
  - if: steps.woken.changed
    note: {fixed: '${{ vars.present.join(", ") }} on ${{ host.name }} did not start by itself, and was restarted.'}
  - name: Wait until they are healthy
    if: size(vars.present) > 0
    components_ready: ${{ vars.present }}
    timeout: ${{ params.start_timeout }}
