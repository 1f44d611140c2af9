name: restore
description: Take the whole cluster back to a backup. The present data is kept aside on each member
params:
  backup: {type: string, paths: true, description: The folder that `backup` made}
  confirm: {type: string, confirm: true, default: "", description: "The cluster's name, to agree to the loss"}
  cluster_name: {type: string, default: kubernetes, description: The cluster's name}
  start_timeout: {type: duration, default: 5m, description: "How long etcd, a component or a node gets to come up"}

vars:
  found: ${{ tasks.check.steps.backup.outputs }}
  is_member: ${{ host.name in vars.found.members }}

tasks:
  check:
    name: Checks
    steps:
      - name: Check that every member takes part
        assert: "!run.limited"
        refuse: true
        message: A restore replaces the data of every etcd member together, so it takes no --limit.
      - id: backup
        name: Verify the backup, and that it is of this cluster
        can_restore: ${{ params.backup }}
      - uses: ./parts/confirm.yaml
        with:
          loss: >-
            This stops the control plane of ${{ params.cluster_name }} and takes etcd on
            ${{ steps.backup.outputs.members.keys().join(", ") }} back to ${{ steps.backup.outputs.created }}.
            Every object that was made or changed since then is lost.

  # If this block does not end well, every member gets its old data back. Either way its end starts them all.
  replace:
    name: Replace etcd's data
    needs: [check]
    steps:
      - name: Build each member's data from the snapshot
        hosts: control_plane:etcd
        if: vars.is_member
        etcd_stage: ${{ vars.found.members[host.name] }}
      - name: Stop the control plane
        hosts: control_plane:etcd
        stop_control_plane: {start: always}
      - id: swap
        name: Set the old data aside, and put the new in its place
        hosts: control_plane:etcd
        if: vars.is_member
        etcd_swap: ${{ vars.found.members[host.name].data_dir }}

  void:
    name: Drop what earlier runs owed to the old data
    needs: [replace]
    settle: void

  bare-hosts:
    name: Hosts that have lost their control plane
    needs: [replace]
    hosts: control_plane:etcd
    if: host.name in vars.found.bare
    steps:
      - defer:
          file: {path: /var/lib/keelhaul/restore.tar.gz, absent: true}
      - name: Send the host its own files
        file:
          path: /var/lib/keelhaul/restore.tar.gz
          source: ${{ vars.found.bare[host.name].archive }}
          mode: "0600"
          sensitive: true
      - name: Put back those that are missing, and start
        env: {UNITS: '${{ vars.found.bare[host.name].units.join(" ") }}'}
        run: |
          tar -C / --skip-old-files -xzpf /var/lib/keelhaul/restore.tar.gz
          systemctl daemon-reload
          [ ! -e /etc/keelhaul/pod-routes ] || systemctl enable -q --now keelhaul-pod-network
          systemctl enable -q $UNITS
          systemctl reset-failed $UNITS 2>/dev/null || true
          systemctl restart --no-block $UNITS

  control-plane:
    name: Control plane
    needs: [void, bare-hosts]
    steps:
      - name: Wait for every etcd member
        etcd_ready: all
        voters: ${{ size(vars.found.members) }}
        timeout: ${{ params.start_timeout }}
      - name: Wait for each host's components
        hosts: control_plane
        if: host.name in vars.found.hosts
        components_ready: all
        timeout: ${{ params.start_timeout }}
      - name: Say where the old data is
        hosts: control_plane:etcd
        if: vars.is_member
        note: {left: "The data from before the restore is in ${{ tasks.replace.steps.swap.hosts[host.name].outputs.aside }}. Delete it when you are sure."}

  # The lock that the snapshot holds is dead, and this run has taken it over.
  records:
    name: What other runs had under way in the backup
    needs: [control-plane]
    steps:
      - name: Put back what they had suspended
        unsuspend: abandoned
      - name: Lift the cordons of their drains
        uncordon: {own: success}
      - name: Lift the cordons of a shutdown
        uncordon: {own: later}

  controllers:
    name: Controllers
    needs: [records]
    uses: ./parts/prove-controllers.yaml

  workers:
    name: Have the workers' kubelets forget what they saw
    needs: [control-plane]
    hosts: workers
    tolerate: 100%
    steps:
      - id: joined
        name: Look for the kubelet's credentials
        probe: test -e /etc/kubernetes/kubelet.conf
      - if: steps.joined.exit != 0
        note: {left: "${{ host.name }} is in no cluster. Run `install` to add it."}
      - if: steps.joined.exit == 0
        steps:
          - name: Restart the kubelet
            run: systemctl restart kubelet
          - name: Wait for the Node
            wait: {kind: Node, name: "${{ host.node }}"}
            timeout: ${{ params.start_timeout }}

  nodes:
    name: Wait for the control plane's Nodes
    needs: [control-plane]
    hosts: control_plane
    if: host.name in vars.found.hosts
    wait: {kind: Node, name: "${{ host.node }}"}
    timeout: ${{ params.start_timeout }}
