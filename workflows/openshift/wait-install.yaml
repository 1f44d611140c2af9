name: openshift/wait-install
description: Wait until a new OpenShift cluster has bootstrapped and every operator is available and stable
params:
  bootstrap_timeout: {type: duration, default: 60m, description: "How long the API, and then the bootstrap, may take"}
  install_timeout: {type: duration, default: 90m, description: How long the operators and pools may take}
  stable_for: {type: duration, default: 30s, description: How long all of them must stay ready without a break}

tasks:
  bootstrap:
    name: Bootstrap
    steps:
      - name: Wait for the API
        wait: {kind: Namespace, name: kube-system}
        timeout: ${{ params.bootstrap_timeout }}
      - id: installed
        name: Read the cluster's version
        get: {kind: clusterversions.config.openshift.io, name: version}
      - name: Wait until the bootstrap is complete
        if: '!steps.installed.objects.exists(v, v.?status.?history.orValue([]).exists(h, h.state == "Completed"))'
        wait: {kind: ConfigMap, namespace: kube-system, name: bootstrap, until: object.data.status == "complete"}
        timeout: ${{ params.bootstrap_timeout }}

  operators:
    name: Wait for the version, every operator and every pool
    needs: [bootstrap]
    cluster_ready: {stable_for: "${{ params.stable_for }}"}
    timeout: ${{ params.install_timeout }}

outputs:
  version: ${{ tasks.operators.outputs.version }}
