name: reset
description: Destroy the cluster, or with --limit wipe some hosts. Programs, images and persistent volumes stay
params:
  confirm: {type: string, confirm: true, default: "", description: "The cluster's name, to agree to the loss"}
  cluster_name: {type: string, default: kubernetes, description: The cluster's name}

vars:
  names: ${{ tasks.hosts.hosts.keys() }}

tasks:
  hosts:
    name: List the hosts
    hosts: control_plane:etcd:workers
    let: {}

  check:
    name: Checks
    needs: [hosts]
    steps:
      - uses: ./parts/confirm.yaml
        with:
          loss: >-
            This ${{ run.limited ? "wipes part of" : "destroys" }} ${{ params.cluster_name }}: every pod, all keys and
            settings, and etcd's data on ${{ vars.names.slice(0, 20).join(", ") }}${{
            size(vars.names) > 20 ? " and " + string(size(vars.names) - 20) + " more" : "" }}.
      - id: etcd
        name: Check that the members that stay keep their quorum
        etcd_can_lose: ${{ vars.names }}
      - name: Check that every host answers
        hosts: control_plane:etcd:workers
        keep_going: true
        layout: {}
      - name: Check that they all belong to one cluster
        same_cluster: ${{ vars.names }}

  # A network plugin may need the API to take a pod's network down.
  workers:
    name: Wipe the workers
    needs: [check]
    hosts: workers:!etcd
    wipe: {}

  control-plane:
    name: Wipe the control plane
    needs: [workers]
    hosts: control_plane:etcd
    wipe: {}

  records:
    name: What is left
    needs: [control-plane]
    steps:
      - name: Drop what earlier runs owed to the cluster
        if: groups.control_plane.all(h, h.name in vars.names)
        settle: void
      - name: Name the members that etcd still lists
        each: ${{ tasks.check.steps.etcd.outputs.members }}
        note: {left: "etcd still lists the member ${{ item }}. Run `install` to bring its host back, or `remove-node`."}
