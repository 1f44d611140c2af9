name: node-sync
description: Put one configuration file on every node through a DaemonSet, and prove that each node has it
params:
  node_config: {type: map, description: "The file's content, written as YAML"}
  node_config_path: {type: string, default: /etc/keelhaul/node/node-config.yaml, description: Where the file goes on each node}
  node_sync_namespace: {type: string, default: openshift-node, description: The DaemonSet's namespace}
  node_sync_timeout: {type: duration, default: 5m, description: How long each gate may take}
  utility_image: {type: string, default: "docker.io/library/busybox:1.37", description: A busybox}
  nodes: {type: list, default: [], description: "The Nodes that must get the file; if empty, the inventory's, or else the cluster's"}
  control_plane_nodes: {type: list, default: [], description: "The control planes' Nodes; if empty, found likewise"}
vars:
  content: ${{ toYaml(params.node_config) }}
  checksum: ${{ sha256(vars.content) }}
  folder: ${{ params.node_config_path.substring(0, params.node_config_path.lastIndexOf("/")) }}
  file: ${{ params.node_config_path.substring(params.node_config_path.lastIndexOf("/") + 1) }}
  from_inventory: ${{ size(groups.control_plane) > 0 }}
  nodes: >
    ${{ size(params.nodes) > 0 ? params.nodes
        : vars.from_inventory ? (groups.control_plane + groups.workers).map(each, each.node)
        : steps.nodes.objects.map(node, node.metadata.name) }}
  control_plane_nodes: >
    ${{ size(params.control_plane_nodes) > 0 ? params.control_plane_nodes
        : vars.from_inventory ? groups.control_plane.map(each, each.node)
        : steps.nodes.objects.filter(node, "node-role.kubernetes.io/control-plane" in node.metadata.labels).map(node, node.metadata.name) }}
steps:
  - id: nodes
    if: '!vars.from_inventory'
    name: Read the cluster's nodes
    get: {kind: Node}

  - uses: ./parts/control-plane-pods.yaml
    with:
      nodes: ${{ vars.control_plane_nodes }}
      control_plane_timeout: ${{ params.node_sync_timeout }}
      components: >
        ${{ (size(groups.etcd) == 0 ? ["etcd"] : [])
            + ["kube-apiserver", "kube-controller-manager", "kube-scheduler"] }}

  - name: Make the namespace
    apply:
      apiVersion: v1
      kind: Namespace
      metadata:
        name: ${{ params.node_sync_namespace }}
        labels: {pod-security.kubernetes.io/enforce: privileged}

  # Without these the cluster's default node selector applies, and keeps the pods off the control planes.
  - id: annotation
    name: Give the namespace an empty node selector
    steps:
      - name: Set the empty node selector
        patch:
          kind: Namespace
          name: ${{ params.node_sync_namespace }}
          merge:
            metadata:
              annotations: {openshift.io/node-selector: "", scheduler.alpha.kubernetes.io/node-selector: ""}
      - name: Read the empty node selector back
        wait:
          kind: Namespace
          name: ${{ params.node_sync_namespace }}
          until: >
            object.metadata.annotations["openshift.io/node-selector"] == ""
            && object.metadata.annotations["scheduler.alpha.kubernetes.io/node-selector"] == ""
        timeout: ${{ params.node_sync_timeout }}

  - name: Apply the sync DaemonSet
    apply: files/node-sync.yaml

  - name: Wait for a sync pod on every node
    wait:
      kind: Pod
      namespace: ${{ params.node_sync_namespace }}
      selector: app=node-sync,keelhaul.io/node-config=${{ vars.checksum.substring(0, 16) }}
      on_nodes: ${{ vars.nodes }}
    timeout: ${{ params.node_sync_timeout }}

  - name: Wait for the right checksum on every node
    wait:
      kind: Node
      names: ${{ vars.nodes }}
      until: object.metadata.annotations["keelhaul.io/node-config-sha256"] == vars.checksum
    timeout: ${{ params.node_sync_timeout }}
