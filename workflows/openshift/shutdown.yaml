name: openshift/shutdown
description: Back up etcd, cordon every node, empty the workers and power all off, so that openshift/recover can start them again
params:
  backup: {type: bool, default: true, description: Back up etcd on one master first}
  backup_dir: {type: string, default: /home/core/assets/backup, description: The folder for it on that master}
  evict_timeout: {type: duration, default: 1m, description: How long the workers' pods get to leave}
  empty_dirs: {type: bool, default: false, description: Also evict pods whose emptyDir data is then lost}
  power_off: {type: bool, default: true, description: "false stops before the power-off, for you to do it, as in a cloud's console"}
  delay_minutes: {type: int, default: 1, description: "Without SSH: when the workers power off; the masters follow a minute later"}

vars:
  cluster: ${{ tasks.checks.steps.cluster.outputs }}
  up: ${{ vars.cluster.up }}
  masters: ${{ vars.cluster.masters.filter(n, n in vars.up) }}
  workers: ${{ vars.up.filter(n, !(n in vars.cluster.masters)) }}
  answering: ${{ tasks.checks.steps.hosts.outputs.up }}
  # One way for all, so that no master goes before a worker.
  over_ssh: ${{ size(vars.cluster.by_ssh) > 0 && vars.up.all(n, n in vars.cluster.by_ssh) }}
  down: ${{ vars.cluster.nodes.filter(n, !(n in vars.up) && !(vars.over_ssh && n in vars.cluster.by_ssh)) }}

x-backup: &backup /usr/local/bin/cluster-backup.sh "$FOLDER"
x-power-off: &power-off shutdown -h "+$MINUTES"

tasks:
  checks:
    name: Checks
    steps:
      - id: version
        name: Read the cluster's version
        get: {kind: clusterversions.config.openshift.io, name: version}
      - id: pools
        name: Read the pools
        get: {kind: machineconfigpools.machineconfiguration.openshift.io}
      - id: nodes
        name: Read the nodes
        get: {kind: Node}
      - name: Check that it is safe to stop
        refuse: true
        assert:
          - that: "!run.limited"
            message: A shutdown is of the whole cluster, so it takes no --limit.
          - that: (groups.control_plane + groups.workers).all(h, h.vars.?ansible_connection.orValue("") != "local")
            message: keelhaul runs on one of the cluster's hosts, which it cannot power off. Run it from another machine.
          - that: size(steps.version.objects) == 1
            message: The cluster has no ClusterVersion, so it is not OpenShift 4.
          - that: steps.version.objects.all(v, v.status.history[0].state == "Completed")
            message: An installation or an upgrade is under way. Let it finish first.
          - that: >-
              steps.pools.objects.all(p, p.spec.?paused.orValue(false) || p.status.updatedMachineCount == p.status.machineCount)
            message: A MachineConfigPool is updating its nodes. Let it finish first.
          - that: params.delay_minutes >= 1
            message: delay_minutes must be at least 1, so that every node is told before the first one stops.
      - id: hosts
        name: Ask which hosts answer
        answering: control_plane:workers
      - id: cluster
        name: Sort the nodes
        let:
          nodes: ${{ steps.nodes.objects.map(n, n.metadata.name) }}
          up: >-
            ${{ steps.nodes.objects.filter(n, n.status.conditions.exists(c, c.type == "Ready" && c.status != "Unknown"))
                  .map(n, n.metadata.name) }}
          masters: >-
            ${{ steps.nodes.objects.filter(n, "node-role.kubernetes.io/master" in n.metadata.labels
                  || "node-role.kubernetes.io/control-plane" in n.metadata.labels).map(n, n.metadata.name) }}
          by_ssh: ${{ (groups.control_plane + groups.workers).filter(h, h.name in steps.hosts.outputs.up).map(h, h.node) }}
      - id: signer
        name: Read when the kubelets' signer expires
        get: {kind: Secret, namespace: openshift-kube-apiserver-operator, name: kube-apiserver-to-kubelet-signer}
      - each: ${{ steps.signer.objects.map(s, s.metadata.?annotations[?"auth.openshift.io/certificate-not-after"].orValue("an unknown date")) }}
        note: {warning: "Start the cluster again before ${{ item }}, when the kubelets' signer expires."}

  backup:
    name: Back up etcd
    needs: [checks]
    if: params.backup
    timeout: 15m
    steps:
      - id: chosen
        name: Choose a master
        let: {hosts: "${{ groups.control_plane.filter(h, h.name in vars.answering).map(h, h.name).slice(0, 1) }}"}
      - name: Back up over SSH
        hosts: ${{ steps.chosen.outputs.hosts }}
        run: *backup
        env: {FOLDER: "${{ params.backup_dir }}"}
      - name: Back up through a pod
        if: size(steps.chosen.outputs.hosts) == 0
        on_nodes: ${{ vars.masters.slice(0, 1) }}
        script: *backup
        env: {FOLDER: "${{ params.backup_dir }}"}
      - note: The place of the etcd backup is ${{ params.backup_dir }} on ${{ (steps.chosen.outputs.hosts + vars.masters)[0] }}.

  empty:
    name: Cordon and empty the nodes
    needs: [backup]
    steps:
      - name: Cordon ${{ item }} until the cluster is recovered
        each: ${{ vars.cluster.nodes }}
        cordon: {node: "${{ item }}", uncordon: later}
      - name: Evict what can go from the workers
        evacuate:
          nodes: ${{ vars.workers }}
          patience: ${{ params.evict_timeout }}
          empty_dirs: ${{ params.empty_dirs }}

  power:
    name: Power off
    needs: [empty]
    if: params.power_off
    steps:
      - if: size(vars.down) > 0
        note: {left: '${{ vars.down.join(", ") }} did not report to the API. If it still runs, power it off yourself.'}
      - name: Over SSH
        if: vars.over_ssh
        steps:
          - name: Power off the workers
            hosts: workers
            poweroff: {}
          - name: Power off the masters
            hosts: control_plane
            poweroff: {}
      - name: Through a pod on each node
        if: "!vars.over_ssh"
        steps:
          - name: Schedule the workers' power-off
            on_nodes: ${{ vars.workers }}
            script: *power-off
            env: {MINUTES: "${{ params.delay_minutes }}"}
            disrupts: poweroff
          - name: Schedule the masters' power-off
            on_nodes: ${{ vars.masters }}
            script: *power-off
            env: {MINUTES: "${{ params.delay_minutes + 1 }}"}
            disrupts: poweroff
          - note: {left: "Every node will power off within ${{ params.delay_minutes + 1 }} minutes. Without SSH, keelhaul cannot see it happen."}
