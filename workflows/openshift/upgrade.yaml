name: openshift/upgrade
description: Check that an OpenShift cluster is fit to upgrade, request the release, and follow every operator and pool
params:
  openshift_version: {type: version, description: "The release to go to, such as 4.15.2"}
  image: {type: string, default: "", description: "The release image by digest, where no update service offers it"}
  acknowledge: {type: list, default: [], confirm: true, description: The keys of the administrator's gates that you have read and answered}
  accept_risks: {type: list, default: [], confirm: true, description: The known risks of a conditional update that you accept}
  paused_pools: {type: list, default: [], description: "The pools that are paused on purpose, and stay behind"}
  strict_budgets: {type: bool, default: false, description: Go on although a budget allows no eviction}
  accept_timeout: {type: duration, default: 15m, description: How long the cluster may take to verify and accept the release}
  upgrade_timeout: {type: duration, default: 12h, description: How long the operators and pools may take}
  stable_for: {type: duration, default: 30s, description: How long all of them must stay ready without a break}

vars:
  found: ${{ tasks.checks.outputs }}

tasks:
  checks:
    name: Check that the cluster can be upgraded
    upgrade_check:
      version: ${{ params.openshift_version }}
      image: ${{ params.image }}
      acknowledge: ${{ params.acknowledge }}
      accept_risks: ${{ params.accept_risks }}
      paused_pools: ${{ params.paused_pools }}
      strict_budgets: ${{ params.strict_budgets }}

  request:
    name: Request the release
    needs: [checks]
    if: "!vars.found.requested"
    steps:
      - if: size(vars.found.acknowledge) > 0
        name: Record the acknowledgements
        patch:
          kind: ConfigMap
          namespace: openshift-config
          name: admin-acks
          merge: {data: '${{ toMap(vars.found.acknowledge.map(key, [key, "true"])) }}'}
      - name: Ask for ${{ params.openshift_version }}, without force
        request_release:
          version: ${{ params.openshift_version }}
          image: ${{ vars.found.image }}
      - name: Wait until the cluster accepts it
        release_accepted: ${{ params.openshift_version }}
        timeout: ${{ params.accept_timeout }}

  progress:
    name: Operators and pools
    needs: [request]
    steps:
      - each: ${{ vars.found.paused }}
        note: {left: "MachineConfigPool ${{ item }} is paused: its nodes get no new release until you unpause it."}
      - id: cluster
        name: Wait for the history, every operator and every unpaused pool
        cluster_ready: {stable_for: "${{ params.stable_for }}"}
        timeout: ${{ params.upgrade_timeout }}
      - name: Check that it is the release that was asked for
        assert: steps.cluster.outputs.version == params.openshift_version
        message: The cluster is at ${{ steps.cluster.outputs.version }}, and not at ${{ params.openshift_version }}.
      - id: pools
        name: Look for pools that were paused meanwhile
        get: {kind: machineconfigpools.machineconfiguration.openshift.io}
      - each: ${{ steps.pools.objects.filter(p, p.spec.?paused.orValue(false) && !(p.metadata.name in vars.found.paused)) }}
        note: {left: "MachineConfigPool ${{ item.metadata.name }} was paused during the upgrade, and was not waited for."}
