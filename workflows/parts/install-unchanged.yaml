name: install-unchanged
description: Refuse when the inventory asks for another version or other settings than the cluster has
params:
  kubernetes_version: {type: version, description: The release that the inventory names}
  given: {type: map, description: The output `given` of kubeadm-settings.yaml}
  nodes: {type: list, description: The Nodes that the inventory's members are}
vars:
  maps: ${{ toMap(steps.maps.objects.map(map, [map.metadata.name, map.data])) }}
  wanted: v${{ params.kubernetes_version }}
  live:
    cluster: ${{ fromYaml(vars.maps["kubeadm-config"].ClusterConfiguration) }}
    kubelet: ${{ fromYaml(vars.maps[?"kubelet-config"].?kubelet.orValue("{}")) }}
    kube_proxy: ${{ fromYaml(vars.maps[?"kube-proxy"][?"config.conf"].orValue("{}")) }}
  # A cluster that something else installed has no record. It must have what the inventory sets.
  before: >
    ${{ "keelhaul-settings" in vars.maps
          ? toMap(params.given.keys().map(part, [part, fromYaml(vars.maps["keelhaul-settings"][part])]))
          : vars.live }}
  after: >
    ${{ "keelhaul-settings" in vars.maps
          ? params.given
          : toMap(vars.live.keys().map(part, [part, merge(vars.live[part], params.given[part])])) }}
  changed: >
    ${{ cel.bind(before, vars.before, cel.bind(after, vars.after, after.keys().map(part,
          (before[part].keys() + after[part].keys()).distinct()
            .filter(key, !(key in before[part] && key in after[part] && [before[part][key]] == [after[part][key]]))
            .map(key, part + "." + key)).flatten())) }}
  behind: ${{ steps.nodes.objects.filter(node, node.status.nodeInfo.kubeletVersion != vars.wanted) }}
steps:
  - id: maps
    name: Read the cluster's settings
    get: {kind: ConfigMap, namespace: kube-system, names: [kubeadm-config, kubelet-config, kube-proxy, keelhaul-settings]}
  - id: nodes
    name: Read the nodes' versions
    get: {kind: Node, names: "${{ params.nodes }}"}
  - name: Check that the version and the settings are the cluster's
    refuse: true
    assert:
      - that: vars.live.cluster.kubernetesVersion == vars.wanted
        message: >
          kubernetes_version is ${{ params.kubernetes_version }}, and the cluster runs ${{ vars.live.cluster.kubernetesVersion }}.
          `keelhaul run upgrade` rolls out a new version.
      - that: vars.live.cluster.kubernetesVersion != vars.wanted || size(vars.behind) == 0
        message: >
          ${{ vars.behind.slice(0, 5).map(node, node.metadata.name + " runs " + node.status.nodeInfo.kubeletVersion).join(", ") }},
          not ${{ vars.wanted }}. `keelhaul run upgrade` finishes the roll-out.
      - that: size(vars.changed) == 0
        message: >
          These settings differ from the cluster's: ${{ vars.changed.join(", ") }}.
          `keelhaul run upgrade` rolls out changed settings.
