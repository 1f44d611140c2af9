name: shutdown
description: Back the cluster up, cordon it, and power it off in order. Once the hosts are on again, `recover` brings it back
params:
  backup_dir:
    type: string
    paths: true
    default: ""
    description: The backup is a new folder in this one. The default is backups in the state folder
  emergency:
    type: bool
    default: false
    description: Skip the backup and the cordons, which need a working cluster
  poweroff_timeout: {type: duration, default: 10m, description: How long a host gets to go down}

vars:
  up: ${{ tasks.check.steps.hosts.outputs.up }}
  orderly: ${{ !params.emergency && size(vars.up) > 0 }}
  read: ${{ tasks.certificates.hosts }}
  expiries: >-
    ${{ vars.read.keys().filter(name, !vars.read[name].skipped && vars.read[name].outputs.soonest != null)
          .map(name, cel.bind(c, vars.read[name].outputs.soonest, c.not_after + ": " + c.path + " on " + name)).sort() }}

tasks:
  check:
    name: Checks
    steps:
      - name: Check that the whole cluster can be powered off
        refuse: true
        assert:
          - that: "!run.limited"
            message: A shutdown is of the whole cluster, so it takes no --limit.
          - that: size(groups.control_plane) > 0
            message: The inventory has no control-plane hosts.
          - that: (groups.control_plane + groups.etcd + groups.workers).all(h, h.vars.?ansible_connection.orValue("") != "local")
            message: keelhaul runs on one of the cluster's hosts, which it cannot power off. Run it from another machine.
      - id: hosts
        name: Ask which hosts are on
        answering: control_plane:etcd:workers
      - name: Name those that are off
        each: ${{ steps.hosts.outputs.down }}
        note: {warning: "${{ item.name }} does not answer, and is taken to be off: ${{ item.reason }}"}
      - name: Check that the cluster can be backed up
        if: "!params.emergency && size(steps.hosts.outputs.up) > 0"
        steps:
          - id: etcd
            etcd_status: {}
          - name: Check that etcd has a quorum
            assert: steps.etcd.outputs.has_quorum
            refuse: true
            message: etcd has no quorum, so no backup can be made. To power off without one, add --set emergency=true

  certificates:
    name: Read when the certificates expire
    needs: [check]
    hosts: control_plane:etcd:workers
    if: host.name in vars.up
    certificates: {}

  expiry:
    name: Note the first expiry
    needs: [certificates]
    if: size(vars.expiries) > 0
    note: The first certificate expires at ${{ vars.expiries[0] }}. After that, `recover` has to renew them first.

  backup:
    name: Backup
    needs: [check]
    if: vars.orderly
    steps:
      - id: saved
        uses: backup
      - note: The backup is in ${{ steps.saved.outputs.backup }}

  # Otherwise the first nodes to come back would be given the pods of all the others.
  cordon:
    name: Cordon the nodes until `recover`
    needs: [backup, expiry]
    hosts: control_plane:workers
    if: vars.orderly && host.name in vars.up
    cordon: {node: "${{ host.node }}", uncordon: later}

  # Their pods still have the API and its storage controllers while they stop.
  workers:
    name: Power off the workers
    needs: [cordon]
    hosts: workers:!etcd
    if: host.name in vars.up
    poweroff: {}
    timeout: ${{ params.poweroff_timeout }}

  control-plane:
    name: Power off the control plane
    needs: [workers]
    steps:
      # An API server that has lost etcd holds up its host's shutdown, so all of them stop before any member.
      - name: Stop the controllers and the API servers
        hosts: control_plane
        if: host.name in vars.up && !params.emergency
        stop_control_plane: {start: failure, except: [etcd]}
      - name: Power off
        hosts: control_plane:etcd
        if: host.name in vars.up
        poweroff: {}
        timeout: ${{ params.poweroff_timeout }}
